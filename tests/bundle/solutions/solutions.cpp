#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>
#include <tegel/check.hpp>

// Each file defines `solution`.
// NOLINTBEGIN(bugprone-suspicious-include)
#define solution solve_avg_pool
#include "tensara/avg-pool-1d.cpp"
#undef solution
#define solution solve_conv
#include "tensara/conv-2d.cpp"
#undef solution
#define solution solve_cumsum
#include "tensara/cumsum.cpp"
#undef solution
#define solution solve_layer_norm
#include "tensara/layer-norm.cpp"
#undef solution
#define solution solve_leaky_relu
#include "tensara/leaky-relu.cpp"
#undef solution
#define solution solve_matmul
#include "tensara/matrix-multiplication.cpp"
#undef solution
#define solution solve_softmax
#include "tensara/softmax.cpp"
#undef solution
#define solution solve_sum
#include "tensara/sum-dim.cpp"
#undef solution
// NOLINTEND(bugprone-suspicious-include)

namespace {

using Floats = std::vector<float>;
using Doubles = std::vector<double>;

Floats uniform(size_t count) {
  static std::mt19937 engine(1);
  std::uniform_real_distribution<float> between(-1, 1);
  Floats values(count);
  for (float& value : values) value = between(engine);
  return values;
}

/// Whether solve(out) writes what is expected.
template <class Solve>
testing::AssertionResult gives(const Doubles& expected, Tolerance tolerance, Solve solve) {
  Floats out(expected.size(), NAN);
  solve(out.data());
  Queue q;
  const Comparison comparison = compare(q, view(out.data(), out.size()), expected, tolerance);
  return testing::AssertionResult(static_cast<bool>(comparison)) << comparison.text;
}

TEST(Tensara, LeakyRelu) {
  const Floats in = uniform(37 * 131);
  Doubles expected;
  for (const double x : in) expected.push_back(x > 0 ? x : 0.2 * x);
  EXPECT_TRUE(gives(expected, {1e-4, 1e-6}, [&](float* out) { solve_leaky_relu(in.data(), 0.2F, out, 37, 131); }));
}

TEST(Tensara, MatrixMultiplication) {
  constexpr size_t m = 67, n = 129, k = 33;
  const Floats a = uniform(m * k), b = uniform(k * n);
  Doubles expected(m * n);
  for (size_t i = 0; i < m * n; ++i) {
    for (size_t p = 0; p < k; ++p) expected[i] += double{a[i / n * k + p]} * b[p * n + i % n];
  }
  EXPECT_TRUE(gives(expected, {2e-4, 5e-3}, [&](float* c) { solve_matmul(a.data(), b.data(), c, m, n, k); }));
}

TEST(Tensara, AveragePool) {
  for (const auto& one : {std::array{1001, 5, 3, 2}, {1, 1, 1, 0}, {98, 2, 1, 1}, {77, 7, 9, 0}}) {
    const int n = one[0], k = one[1], stride = one[2], pad = one[3];
    const Floats in = uniform(n);
    Doubles expected;
    for (int first = -pad; first + k <= n + pad; first += stride) {
      expected.push_back(std::accumulate(in.data() + std::max(first, 0), in.data() + std::min(first + k, n), 0.0) / k);
    }
    EXPECT_TRUE(gives(expected, {2e-4, 4e-5}, [&](float* out) { solve_avg_pool(in.data(), k, stride, pad, out, n); }));
  }
}

TEST(Tensara, SoftmaxAndSumAlongEachAxis) {
  const size_t shape[] = {3, 37, 1, 19};
  const Floats in = uniform(3 * 37 * 19);
  size_t inner = in.size();
  for (int dim = 0; dim < 4; ++dim) {
    inner /= shape[dim];
    const auto line_of = [&](size_t i) { return i / inner / shape[dim] * inner + i % inner; };
    Doubles sums(in.size() / shape[dim]), totals(sums.size()), shares;
    for (size_t i = 0; i < in.size(); ++i) {
      sums[line_of(i)] += in[i];
      totals[line_of(i)] += std::exp(double{in[i]});
    }
    for (size_t i = 0; i < in.size(); ++i) shares.push_back(std::exp(double{in[i]}) / totals[line_of(i)]);
    for (const int axis : {dim, dim - 4}) {
      EXPECT_TRUE(gives(shares, {2e-3, 1e-4}, [&](float* out) { solve_softmax(in.data(), axis, out, shape, 4); }));
      EXPECT_TRUE(gives(sums, {2e-4, 9e-4}, [&](float* out) { solve_sum(in.data(), axis, out, shape, 4); }));
    }
  }
}

TEST(Tensara, LayerNorm) {
  constexpr size_t n = 5 * 7 * 11;
  const Floats x = uniform(3 * n), scale = uniform(n), shift = uniform(n);
  Doubles expected;
  for (const float* row : {&x[0], &x[n], &x[2 * n]}) {
    const double mean = std::accumulate(row, row + n, 0.0) / n;
    double variance = 0;
    for (size_t i = 0; i < n; ++i) variance += (row[i] - mean) * (row[i] - mean) / n;
    for (size_t i = 0; i < n; ++i)
      expected.push_back((row[i] - mean) / std::sqrt(variance + 1e-5) * scale[i] + shift[i]);
  }
  EXPECT_TRUE(gives(expected, {2e-4, 1e-4},
                    [&](float* y) { solve_layer_norm(x.data(), scale.data(), shift.data(), y, 3, 5, 7, 11); }));
}

TEST(Tensara, Cumsum) {
  const Floats in = uniform(70001);
  Doubles expected(in.begin(), in.end());
  std::partial_sum(expected.begin(), expected.end(), expected.begin());
  EXPECT_TRUE(gives(expected, {3e-2, 1e-2}, [&](float* out) { solve_cumsum(in.data(), out, in.size()); }));
}

TEST(Tensara, Convolution) {
  constexpr int h = 23, w = 67, kh = 5, kw = 9;
  const Floats a = uniform(h * w), b = uniform(kh * kw);
  Doubles expected(h * w);
  for (int i = 0; i < h * w; ++i) {
    for (int tap = 0; tap < kh * kw; ++tap) {
      const int y = i / w + tap / kw - kh / 2, x = i % w + tap % kw - kw / 2;
      if (y >= 0 && y < h && x >= 0 && x < w) expected[i] += double{a[y * w + x]} * b[tap];
    }
  }
  EXPECT_TRUE(gives(expected, {2e-4, 1e-3}, [&](float* c) { solve_conv(a.data(), b.data(), c, h, w, kh, kw); }));
}

}  // namespace
