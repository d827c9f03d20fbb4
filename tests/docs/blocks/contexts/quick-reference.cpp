#include "from_python.inc"
#include "verify.hpp"

constexpr int rows = 35;
constexpr int cols = 70;

void tensors(float* pointer, Index i, Index j) {
#include "tensors.inc"
}

#include "block_level_kernels.inc"
#include "streams.inc"
#include "thread_level_kernels.inc"
#include "tile_kernels.inc"
#include "tile_kernels_2.inc"

void check_roughness(Queue& q) {
  const std::vector<float> values = sample(rows * cols);
  double sum = 0;
  for (int i = 1; i < rows * cols; ++i) sum += (values[i] - values[i - 1]) * (values[i] - values[i - 1]);
  const auto in = q.upload(values);
  const auto total = q.upload({0.0F});
#include "thread_level_kernels_statements.inc"
  expect(q, total, {sum});
}

void check_centre(Queue& q) {
  const auto data = q.upload({1.0F, 2.0F, 6.0F, 4.0F, 4.0F, 7.0F}, 2, 3);
  const auto means = q.allocate<float>(2);
#include "block_level_kernels_statements.inc"
  expect(q, data, {-2, -1, 3, -1, -1, 2});
  expect(q, means, {3, 5});
}

void check_product(Queue& q) {
  const std::vector<float> values = sample(rows * cols);
  const auto a = q.upload(sample<f16>(rows * rows), rows, rows);
  const auto b = q.upload(sample<f16>(rows * cols), rows, cols);
  const auto c = q.allocate<float>(rows, cols);
#include "tile_kernels_statements.inc"
  std::vector<double> sums(rows * cols);
  for (int i = 0; i < rows * cols; ++i) {
    for (int k = 0; k < rows; ++k) sums[i] += values[i / cols * rows + k] * values[k * cols + i % cols];
    sums[i] = max(sums[i], 0.0);
  }
  expect(q, c, sums);
}

/// Neither length fills its last tile.
void check_attention(Queue& q, bool causal) {
  constexpr int heads = 2, queries = 70, keys = 67, width = 3;
  std::vector<f16> x = sample<f16>((heads * queries + 2) * width);
  for (f16& value : x) value = value / 32;
  const auto at = [&](int row, int feature) { return static_cast<double>(x[row * width + feature]); };
  std::vector<double> expected(heads * queries * width);
  for (int i = 0; i < heads * queries; ++i) {
    const int first = i / queries * keys;
    double total = 0;
    for (int j = first; j < first + (causal ? min(i % queries + 1, keys) : keys); ++j) {
      double score = 0;
      for (int f = 0; f < width; ++f) score += at(i, f) * at(j + 1, f);
      const double weight = tegel::exp(score / tegel::sqrt(double{width}));
      for (int f = 0; f < width; ++f) expected[i * width + f] += weight * at(j + 2, f);
      total += weight;
    }
    for (int f = 0; f < width; ++f) expected[i * width + f] /= total;
  }
  const auto all = q.upload(x);
  const auto query = view(all.data(), heads, queries, width);
  const auto key = view(all.data() + width, heads, keys, width);
  const auto value = view(all.data() + 2 * width, heads, keys, width);
  const auto out = q.allocate<float>(heads, queries, width);
#include "tile_kernels_2_statements.inc"
  expect(q, out, expected, 0x1p-10);  // the weights are rounded to f16, and no value exceeds 2
}

struct Positive {
  TEGEL_FN bool operator()(float x) const { return x > 0; }
};

struct Halved {
  TEGEL_FN float operator()(float sum) const { return sum / 2; }
};

// Being inline and unused, the next three are compiled, but take no time to generate code for.
inline void use_streams(Queue& q, Matrix<const float> x, Matrix<const float> y, Matrix<float> out, Span<float> sums,
                        Span<float> peak, Span<int> indices, Span<float> picked, Span<int> counts, Span<int> count,
                        Positive keep) {
#include "streams_2.inc"
}

using Batch = Tensor<f16, RowMajor<dyn, dyn, dyn, dyn>>;

inline void use_ops(Queue& q, Matrix<const float> a, Matrix<const float> b, Matrix<float> c, Span<const float> weight,
                    Span<const float> bias, Matrix<const float> filter, Batch query, Batch key, Batch value, Batch out,
                    Halved epilogue) {
#include "ready_operations.inc"
}

inline void test(Queue& q, Span<const float> in, Span<float> out, const std::vector<double>& expected) {
#include "testing_and_timing.inc"
}

int main() {
  Queue q;
  check_roughness(q);
  check_centre(q);
  check_product(q);
  check_attention(q, false);
  check_attention(q, true);
}
