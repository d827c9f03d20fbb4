// Softmax, layer norm and transpose, against a plain copy of as many bytes. Each runs on a GPU and on the CPU.
#include <cstring>

#include "measure.hpp"

// NOLINTBEGIN(bugprone-suspicious-include): the examples are timed as they stand.
namespace tile_softmax {
#include "../examples/tiles/softmax.cpp"
}
namespace tile_layer_norm {
#include "../examples/tiles/layer_norm.cpp"
}
// NOLINTEND(bugprone-suspicious-include)

namespace tegel::bench {
namespace {

void plain_copy(Queue& q, void* target, const void* source, Index bytes) {
#ifdef __CUDACC__
  if (q.device().kind == DeviceKind::cuda) return device_copy(q, target, source, bytes);
#endif
  const int threads = q.device().compute_units;
#pragma omp parallel for num_threads(threads)
  for (int i = 0; i < threads; ++i) {
    const Index first = bytes * i / threads;
    std::memcpy(static_cast<char*>(target) + first, static_cast<const char*>(source) + first,
                bytes * (i + 1) / threads - first);
  }
}

/// Times op(in, out) on the random sequence 1, and checks out(i, j) against expected(i, j).
template <class T, class Op, class Expected>
Result against_copy(Queue& q, Coord<2> in_shape, Coord<2> out_shape, Op op, Expected expected) {
  const auto in = random_buffer<T>(q, 1, in_shape[0], in_shape[1]);
  const auto out = poisoned<T>(q, out_shape[0], out_shape[1]);
  const auto peer_out = poisoned<T>(q, in.size());
  const Index bytes = in.size() * Index{sizeof(T)};
  Result result = compare(
      q, 2 * bytes, [&] { op(in, out); }, [&] { plain_copy(q, peer_out.data(), in.data(), bytes); });
  result.error = relative_error(q.download(out), [&](Index i) { return expected(i / out_shape[1], i % out_shape[1]); });
  return result;
}

template <class T>
double value_at(Index i, unsigned seed = 1) {
  return static_cast<double>(random_value<T>(i, seed));
}

/// The mean of f(x) along the middle axis of an `outer` x `length` x `inner` input.
template <class T, class F>
std::vector<double> line_means(Index outer, Index length, Index inner, F f) {
  std::vector<double> means(outer * inner);
#pragma omp parallel for
  for (Index line = 0; line < outer * inner; ++line) {
    double sum = 0;
    for (Index i = 0; i < length; ++i) sum += f(value_at<T>((line / inner * length + i) * inner + line % inner));
    means[line] = sum / static_cast<double>(length);
  }
  return means;
}

template <class T, bool ByExample = false>
Result softmax(Queue& q, Index outer, Index length, Index inner = 1) {
  const std::vector<double> means = line_means<T>(outer, length, inner, [](double x) { return std::exp(x); });
  return against_copy<T>(
      q, {outer, length * inner}, {outer, length * inner},
      [&](const auto& in, const auto& out) {
        if constexpr (ByExample) {
          tile_softmax::normalize_rows(q, in, out);
        } else {
          ops::softmax(q, view(in.data(), outer, length, inner), view(out.data(), outer, length, inner), 1);
        }
      },
      [&](Index i, Index j) {
        return std::exp(value_at<T>(i * length * inner + j)) / means[i * inner + j % inner] /
               static_cast<double>(length);
      });
}

template <class T, bool ByExample = false>
Result layer_norm(Queue& q, Index rows, Index cols) {
  const auto weight = random_buffer<T>(q, 2, cols);
  const auto bias = random_buffer<T>(q, 3, cols);
  const std::vector<double> means = line_means<T>(rows, cols, 1, [](double x) { return x; });
  const std::vector<double> squares = line_means<T>(rows, cols, 1, [](double x) { return x * x; });
  return against_copy<T>(
      q, {rows, cols}, {rows, cols},
      [&](const auto& in, const auto& out) {
        if constexpr (ByExample) {
          tile_layer_norm::normalize_rows(q, in, weight, bias, out);
        } else {
          ops::layer_norm(q, in, weight, bias, out);
        }
      },
      [&](Index i, Index j) {
        const double deviation = std::sqrt(squares[i] - means[i] * means[i] + 1e-5);
        return (value_at<T>(i * cols + j) - means[i]) / deviation * value_at<T>(j, 2) + value_at<T>(j, 3);
      });
}

template <class T>
Result transposed(Queue& q, Index rows, Index cols) {
  return against_copy<T>(
      q, {rows, cols}, {cols, rows}, [&](const auto& in, const auto& out) { ops::transpose(q, in, out); },
      [&](Index i, Index j) { return value_at<T>(j * cols + i); });
}

/// Adds a case for the GPU, with a target, and the same as cpu_NAME.
struct AddBoth {
  AddBoth(const std::string& name, const std::string& work, double target, double tolerance, Result (*run)(Queue&)) {
    const auto on = [run](const char* device) {
      return [=] {
        Queue q(device);
        return run(q);
      };
    };
    const Add add{{name, work, "device copy", "cuda", target, tolerance, on("cuda")},
                  {"cpu_" + name, work, "memcpy on as many threads", "cpu", 0, tolerance, on("cpu")}};
  }
};

constexpr double f32_error = 2e-6;
constexpr double bf16_error = 0x1p-8;

const AddBoth both[] = {
    {"transpose", "f32, 16384^2", 0.93, 0, [](Queue& q) { return transposed<float>(q, 16384, 16384); }},
    {"transpose_odd", "f32, 16383 x 16001", 0, 0, [](Queue& q) { return transposed<float>(q, 16383, 16001); }},
    {"transpose_bf16", "bf16, 16384^2", 0, 0, [](Queue& q) { return transposed<bf16>(q, 16384, 16384); }},
    {"softmax_f32_1024", "65536 x 1024", 0.95, f32_error, [](Queue& q) { return softmax<float>(q, 65536, 1024); }},
    {"softmax_f32_1031", "65536 x 1031", 0, f32_error, [](Queue& q) { return softmax<float>(q, 65536, 1031); }},
    {"softmax_f32_50257", "4096 x 50257", 0.85, f32_error, [](Queue& q) { return softmax<float>(q, 4096, 50257); }},
    {"softmax_f32_131072", "1024 x 131072", 0.85, f32_error, [](Queue& q) { return softmax<float>(q, 1024, 131072); }},
    {"softmax_f32_151937", "1024 x 151937", 0, f32_error, [](Queue& q) { return softmax<float>(q, 1024, 151937); }},
    {"softmax_f32_few_rows", "4 x 2^24", 0, f32_error, [](Queue& q) { return softmax<float>(q, 4, 1 << 24); }},
    {"softmax_f32_inner", "64 x 1024 x 1024, axis 1", 0, f32_error,
     [](Queue& q) { return softmax<float>(q, 64, 1024, 1024); }},
    {"softmax_bf16_8192", "16384 x 8192", 0.85, bf16_error, [](Queue& q) { return softmax<bf16>(q, 16384, 8192); }},
    {"softmax_bf16_50257", "4096 x 50257", 0.80, bf16_error, [](Queue& q) { return softmax<bf16>(q, 4096, 50257); }},
    {"layer_norm_bf16", "16384 x 8192", 0.92, bf16_error, [](Queue& q) { return layer_norm<bf16>(q, 16384, 8192); }},
    {"tile_softmax", "examples/tiles/softmax, bf16, 16384 x 8192", 0.97, bf16_error,
     [](Queue& q) { return softmax<bf16, true>(q, 16384, 8192); }},
    {"tile_layer_norm", "examples/tiles/layer_norm, bf16, 16384 x 8192", 0.92, bf16_error,
     [](Queue& q) { return layer_norm<bf16, true>(q, 16384, 8192); }},
    {"layer_norm_bf16_odd", "16384 x 8191", 0, bf16_error, [](Queue& q) { return layer_norm<bf16>(q, 16384, 8191); }}};

}  // namespace
}  // namespace tegel::bench
