#include "cublas.hpp"
#include "leaky_relu.hpp"

namespace tegel::bench {
namespace {

Result leaky_relu_op(Index count) {
  Queue q("cuda");
  const auto in = random_buffer<float>(q, 1, count);
  auto out = poisoned<float>(q, count);
  auto peer_out = q.allocate<float>(count);
  Result result = compare(
      q, 8 * count, [&] { ops::leaky_relu(q, in, out, slope); },
      [&] { device_copy(q, peer_out.data(), in.data(), 4 * count); });
  result.error = leaky_relu_error(q.download(out));
  return result;
}

Result pool_op(Index count) {
  Queue q("cuda");
  const auto in = random_buffer<float>(q, 1, count);
  auto out = poisoned<float>(q, count);
  auto peer_out = q.allocate<float>(count);
  const ops::Pool1d pool{.size = 3, .padding = {2, 0}, .kind = ops::PoolKind::sum};
  Result result = compare(
      q, 8 * count, [&] { ops::pool1d(q, in, out, pool); },
      [&] { device_copy(q, peer_out.data(), in.data(), 4 * count); });
  result.error = relative_error(q.download(out), [](Index i) {
    double sum = 0;
    for (Index j = max(i - 2, 0); j <= i; ++j) sum += static_cast<double>(random_value<float>(j, 1));
    return sum;
  });
  return result;
}

/// For halves, `ops::matmul` as it runs on a GPU that has no `mma_async`.
template <class T>
Result matmul_op(int m, int n, int k) {
  return against_cublas<T>(m, n, k, [](Queue& q, const auto& a, const auto& b, const auto& c) {
    if constexpr (std::is_same_v<T, float>) {
      ops::matmul(q, a, b, c);
    } else {
      ops::detail::run_matmul<Precision::full, false>(q, a, b, c);
    }
  });
}

constexpr Index large = Index{1} << 28;

const Add add{
    {"leaky_relu", "f32, 2^28 elements", "device copy", "cuda", 0.97, 1e-7, [] { return leaky_relu_op(large); }},
    {"pool", "f32 window of 3, 2^28 elements", "device copy", "cuda", 0.95, 2e-7, [] { return pool_op(large); }},
    {"matmul_f32_4096", "f32 by FMA, 4096^3", "cuBLAS", "cuda", 0.90, 1e-5,
     [] { return matmul_op<float>(4096, 4096, 4096); }},
    {"matmul_f32_4000", "f32 by FMA, 4000^3", "cuBLAS", "cuda", 0, 1e-5,
     [] { return matmul_op<float>(4000, 4000, 4000); }},
    {"matmul_f32_odd", "f32 by FMA, 4097 x 4095 x 4099", "cuBLAS", "cuda", 0, 1e-5,
     [] { return matmul_op<float>(4097, 4095, 4099); }},
    {"matmul_bf16_portable", "bf16 by mma.sync, 4096^3", "cuBLAS", "cuda", 0.50, bf16_rounding,
     [] { return matmul_op<bf16>(4096, 4096, 4096); }},
    {"matmul_bf16_portable_4000", "bf16 by mma.sync, 4000^3", "cuBLAS", "cuda", 0, bf16_rounding,
     [] { return matmul_op<bf16>(4000, 4000, 4000); }},
    {"matmul_bf16_portable_odd", "bf16 by mma.sync, 4097 x 4095 x 4099", "cuBLAS", "cuda", 0, bf16_rounding,
     [] { return matmul_op<bf16>(4097, 4095, 4099); }}};

}  // namespace
}  // namespace tegel::bench
