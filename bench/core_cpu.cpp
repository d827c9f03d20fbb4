#include <dlfcn.h>

#include "leaky_relu.hpp"
#include "paths.hpp"

namespace cpu_tile_matmul {
#include "../examples/tiles/matmul.cpp"  // NOLINT(bugprone-suspicious-include): it is timed as it stands
}

namespace tegel::bench {
namespace {

void raw_leaky_relu(const float* __restrict in, float* __restrict out, Index count, int threads) {
#pragma omp parallel for simd num_threads(threads)
  for (Index i = 0; i < count; ++i) out[i] = in[i] > 0 ? in[i] : slope * in[i];
}

Result cpu_leaky_relu() {
  constexpr Index count = Index{1} << 26;
  Queue q("cpu");
  const auto in = random_buffer<float>(q, 1, count);
  auto out = poisoned<float>(q, count);
  auto peer_out = poisoned<float>(q, count);
  Result result = compare(
      q, 8 * count, [&] { q.launch<leaky_relu>(Grid::over(count), in, out, slope); },
      [&] { raw_leaky_relu(in.data(), peer_out.data(), count, q.device().compute_units); });
  result.error = leaky_relu_error(q.download(out));
  return result;
}

using Sgemm = void (*)(int, int, int, int, int, int, float, const float*, int, const float*, int, float, float*, int);

/// OpenBLAS reads its settings as it is loaded, and falls back to a slow kernel on a CPU that is newer than it is.
Sgemm load_openblas(int threads) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2"))
    setenv("OPENBLAS_CORETYPE", __builtin_cpu_supports("avx512vl") ? "SkylakeX" : "Haswell", 1);
#endif
  unsetenv("OPENBLAS_L2_SIZE");
  setenv("OPENBLAS_NUM_THREADS", std::to_string(threads).c_str(), 1);
  void* const library = dlopen(TEGEL_BENCH_OPENBLAS, RTLD_NOW);
  if (library == nullptr) throw Unavailable("needs OpenBLAS");
  return reinterpret_cast<Sgemm>(dlsym(library, "cblas_sgemm"));
}

/// Times `ours` against OpenBLAS's product of an m x k and a k x n matrix.
template <class Ours>
Result against_openblas(Queue& q, int m, int n, int k, Ours ours) {
  constexpr int row_major = 101;
  constexpr int untransposed = 111;
  const Sgemm sgemm = load_openblas(q.device().compute_units);
  const auto a = random_buffer<float>(q, 1, m, k);
  const auto b = random_buffer<float>(q, 2, k, n);
  auto c = poisoned<float>(q, m, n);
  return compare_on_cpu(q, ours, [&] {
    sgemm(row_major, untransposed, untransposed, m, n, k, 1, a.data(), k, b.data(), n, 0, c.data(), n);
  });
}

Result cpu_matmul(int n, bool by_example = false) {
  Queue q("cpu");
  const auto a = random_buffer<float>(q, 1, n, n);
  const auto b = random_buffer<float>(q, 2, n, n);
  auto c = poisoned<float>(q, n, n);
  const auto ours = [&] { by_example ? cpu_tile_matmul::multiply<float>(q, a, b, c) : ops::matmul(q, a, b, c); };
  Result result = against_openblas(q, n, n, n, ours);
  result.error = product_error<float>(q.download(c), n, n, n);
  return result;
}

/// 3 x 3 windows, with as many outputs as inputs. The peer multiplies windows that are already unfolded.
Result cpu_conv_channels(int images, int channels, int side) {
  Queue q("cpu");
  const auto in = random_buffer<float>(q, 1, images, channels, side, side);
  const auto filter = random_buffer<float>(q, 2, channels, channels, 3, 3);
  auto out = poisoned<float>(q, images, channels, side, side);
  Result result = against_openblas(q, channels, images * side * side, 9 * channels,
                                   [&] { ops::conv2d(q, in, filter, out, {.padding = 1}); });
  result.error = relative_error(q.download(out), [&](Index i) {
    const Index plane = i / side / side;
    double sum = 0;
    for (Index k = 0; k < 9 * Index{channels}; ++k) {
      const Coord<4> at{plane / channels, k / 9, i / side % side + k / 3 % 3 - 1, i % side + k % 3 - 1};
      sum += double{in.load(at, fill(0))} * double{filter(plane % channels, k / 9, k / 3 % 3, k % 3)};
    }
    return sum;
  });
  return result;
}

const Add add{{"cpu_leaky_relu", "f32, 2^26 elements, thread-level kernel", "a vectorised raw-pointer loop", "cpu",
               0.90, 1e-7, cpu_leaky_relu},
              {"cpu_matmul_f32", "f32, 2048^3", "OpenBLAS", "cpu", 0.85, 1e-5, [] { return cpu_matmul(2048); }},
              {"tile_matmul_cpu", "examples/tiles/matmul, f32, 2048^3", "OpenBLAS", "cpu", 0.7, 1e-5,
               [] { return cpu_matmul(2048, true); }},
              {"cpu_matmul_f32_2051", "f32, 2051^3", "OpenBLAS", "cpu", 0, 1e-5, [] { return cpu_matmul(2051); }},
              {"cpu_conv_channels", "f32, 8 x 128 x 28 x 28, 3 x 3", "OpenBLAS on unfolded windows", "cpu", 0, 1e-5,
               [] { return cpu_conv_channels(8, 128, 28); }}};

}  // namespace
}  // namespace tegel::bench
