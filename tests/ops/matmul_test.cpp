#include "fitted.hpp"
#include "support/data.hpp"

namespace tegel::test {
namespace {

/// An element of a matrix with any strides, as a double.
template <class T>
struct HostMatrix {
  std::vector<T> values;
  Index first, row_stride, col_stride;
  double operator()(Index i, Index j) const {
    return static_cast<double>(values[first + i * row_stride + j * col_stride]);
  }
};

template <class T>
HostMatrix<T> random_matrix(Index rows, Index cols, Index row_stride, Index col_stride, Index offset, int seed) {
  const Index down = max(rows - 1, 0) * row_stride;
  const Index across = max(cols - 1, 0) * col_stride;
  const Index first = offset - min(down, 0) - min(across, 0);
  return {noise<T>(first + max(down, 0) + max(across, 0) + 1, seed), first, row_stride, col_stride};
}

template <class A, class B>
std::vector<double> product(const A& a, const B& b, Index m, Index n, Index k) {
  std::vector<double> c(m * n);
  for (Index i = 0; i < m; ++i) {
    for (Index p = 0; p < k; ++p) {
      const double left = a(i, p);
      for (Index j = 0; j < n; ++j) c[i * n + j] += left * b(p, j);
    }
  }
  return c;
}

/// `ops::matmul` without Hopper's kernels, which have their own tests.
template <class A, class B, class C>
void multiply_portably(Queue& q, const A& a, const B& b, const C& c) {
  ops::detail::run_matmul<Precision::full, false>(q, a, b, c);
}

struct Strides {
  Index a_row, a_col, b_row, b_col, offset;
};

/// Multiplies through tensors of run-time rank, so that the strides are found out at run time.
template <class T>
void expect_product(Index m, Index n, Index k, Strides s) {
  SCOPED_TRACE(::testing::Message() << m << "x" << n << "x" << k << " strides " << s.a_row << " " << s.a_col << " "
                                    << s.b_row << " " << s.b_col);
  Queue q;
  const auto a = random_matrix<T>(m, k, s.a_row, s.a_col, s.offset, 1);
  const auto b = random_matrix<T>(k, n, s.b_row, s.b_col, s.offset, 2);
  const auto a_buffer = q.upload(a.values);
  const auto b_buffer = q.upload(b.values);
  auto c = poisoned<float>(q, m, n);
  multiply_portably(q, view(a_buffer.data() + a.first, {m, k}, {s.a_row, s.a_col}),
                    view(b_buffer.data() + b.first, {k, n}, {s.b_row, s.b_col}), c);
  EXPECT_TRUE(near(q.download(c), product(a, b, m, n, k), 1e-4));
}

/// One size for each tiling. The larger two have tiles without an edge, and enough steps of k for the unmasked loop.
template <class T>
void expect_all_orders() {
  const Index filling = 128 * ceil_div(3 * Queue().device().compute_units, 8);
  for (const auto& size : {Coord{67, 75, 171}, Coord{filling, 251, 165}, Coord{filling + 120, 392, 328}}) {
    const Index m = size[0];
    const Index n = size[1];
    const Index k = size[2];
    expect_product<T>(m, n, k, {k, 1, n, 1, 0});
    expect_product<T>(m, n, k, {1, m, n, 1, 0});
    expect_product<T>(m, n, k, {k, 1, 1, k, 0});
    expect_product<T>(m, n, k, {1, m, 1, k, 0});
  }
}

TEST(Matmul, F32InEveryOrder) { expect_all_orders<float>(); }
TEST(Matmul, Bf16InEveryOrder) { expect_all_orders<bf16>(); }

TEST(Matmul, AnyStridesAndAlignment) {
  expect_product<float>(33, 17, 40, {80, 2, 51, 3, 0});
  expect_product<float>(33, 17, 40, {-40, 1, 17, -1, 0});
  expect_product<float>(33, 17, 40, {0, 1, 1, 0, 0});
  expect_product<float>(64, 64, 64, {64, 1, 64, 1, 1});
  expect_product<bf16>(64, 64, 64, {64, 1, 64, 1, 3});
  expect_product<bf16>(30, 21, 13, {16, 1, 24, 1, 0});
}

TEST(Matmul, ThinShapes) {
  expect_product<float>(1, 1, 1, {1, 1, 1, 1, 0});
  expect_product<float>(1, 130, 300, {300, 1, 130, 1, 0});
  expect_product<bf16>(130, 1, 300, {300, 1, 1, 1, 0});
  expect_product<bf16>(70, 70, 1, {1, 1, 70, 1, 0});
}

TEST(Matmul, FewRowsOrColumnsAndADeepK) {
  for (const Index k : {2051, 4096}) {
    for (const auto& size : {Coord{1, 3}, Coord{3, 36}, Coord{37, 2}, Coord{9, 21}}) {
      const Index m = size[0];
      const Index n = size[1];
      expect_product<float>(m, n, k, {k, 1, n, 1, 0});
      expect_product<float>(m, n, k, {k, 1, 1, k, 0});
      expect_product<bf16>(m, n, k, {1, m, n, 1, 0});
    }
  }
}

TEST(Matmul, ManyTilesOnEveryDevice) {
  if (detail::arch::cpu_runs_real_threads) GTEST_SKIP() << "only the plain CPU back end has tiles this large";
  expect_product<float>(Index{512} * min(Queue().device().compute_units, 16) - 9, 250, 9, {9, 1, 250, 1, 0});
}

#if defined(__CUDACC__) || defined(TEGEL_REAL_THREADS)
// A small product fetches odd lines an element at a time, and a larger one copies them as their transposes.
TEST(Matmul, OddFloatsOnDemand) {
  using namespace ops::detail;
  Queue q;
  for (const Coord<3> size : {Coord{61, 15, 37}, Coord{125, 127, 531}}) {
    const Index m = size[0], n = size[1], k = size[2];
    const auto a = random_matrix<float>(m, k, k, 1, 0, 1), b = random_matrix<float>(k, n, 1, k, 0, 2);
    const auto left = q.upload(a.values, m, k), right = q.upload(b.values, n, k);
    const auto c = poisoned<float>(q, m, n);
    run_fitted<TiledMatmul<float, float, 13, true, false, unaligned_a | unaligned_b | unaligned_c>,
               TiledMatmul<float, float, 5, false, true, unaligned_c>, TiledMatmul<float, float, 5, false, true>,
               RepackLines<float, float>>(q, [&](Plan& plan) { plan_matmul(plan, left, transposed(right), c, {}); });
    EXPECT_TRUE(near(q.download(c), product(a, b, m, n, k), 1e-4)) << to_string(size);
  }
}
#endif

TEST(Matmul, EmptyInnerAxisGivesZeros) {
  expect_product<float>(5, 7, 0, {0, 1, 7, 1, 0});
  expect_product<bf16>(5, 7, 0, {3, 1, 7, 1, 1});
  expect_product<float>(0, 7, 3, {3, 1, 7, 1, 0});
}

TEST(Matmul, F16IntoF16ColumnMajor) {
  Queue q;
  const auto a = random_matrix<f16>(50, 40, 40, 1, 0, 3);
  const auto b = random_matrix<f16>(40, 90, 90, 1, 0, 4);
  auto c = poisoned<f16>(q, 90, 50);
  multiply_portably(q, q.upload(a.values, 50, 40), q.upload(b.values, 40, 90), transposed(c));
  EXPECT_TRUE(near(q.download(transposed(c)), product(a, b, 50, 90, 40), 0x1p-8));  // half an ulp below 16
}

TEST(Matmul, F16IntoAlignedF16) {
  Queue q;
  const auto a = random_matrix<f16>(70, 40, 40, 1, 0, 3);
  const auto b = random_matrix<f16>(40, 136, 136, 1, 0, 4);
  auto c = poisoned<f16>(q, 70, 136);
  multiply_portably(q, q.upload(a.values, 70, 40), q.upload(b.values, 40, 136), c);
  EXPECT_TRUE(near(q.download(c), product(a, b, 70, 136, 40), 0x1p-8));
}

TEST(Matmul, Tf32RoundsTheOperandsOnEveryDevice) {
  Queue q;
  auto a = random_matrix<float>(70, 52, 52, 1, 0, 5);
  auto b = random_matrix<float>(52, 36, 36, 1, 0, 6);
  // No ties, which devices round in two ways.
  for (auto* values : {&a.values, &b.values}) {
    for (float& value : *values) value = bit_cast<float>(bit_cast<std::uint32_t>(value) | 1);
  }
  auto c = poisoned<float>(q, 70, 36);
  ops::matmul<Precision::tf32>(q, q.upload(a.values, 70, 52), q.upload(b.values, 52, 36), c);
  EXPECT_FALSE(near(q.download(c), product(a, b, 70, 36, 52), 1e-4));
  for (auto* values : {&a.values, &b.values}) {
    for (float& value : *values) {
      int exponent = 0;
      const double fraction = std::frexp(static_cast<double>(value), &exponent);
      value = static_cast<float>(std::ldexp(std::round(std::ldexp(fraction, 11)), exponent - 11));
    }
  }
  EXPECT_TRUE(near(q.download(c), product(a, b, 70, 36, 52), 2e-5));
}

struct AddBiasAndOld {
  Span<const float> bias;
  Tensor<const float, RowMajor<dyn, dyn, dyn>> old;
  TEGEL_FN float operator()(float sum, Index batch, Index row, Index col) const {
    return sum + bias(col) + 2 * old(batch, row, col);
  }
};

TEST(Matmul, BroadcastBatchesWithAnEpilogue) {
  Queue q;
  const Index m = 9;
  const Index n = 70;
  const Index k = 21;
  const auto a = noise<float>(2 * m * k, 7);
  const auto b = noise<float>(3 * k * n, 8);
  const auto bias = noise<float>(n, 9);
  const auto old = noise<float>(6 * m * n, 10);
  const auto bias_buffer = q.upload(bias);
  auto c = q.upload(old, 2, 3, m, n);
  ops::matmul(q, q.upload(a, 2, 1, m, k), q.upload(b, 3, k, n), c, AddBiasAndOld{bias_buffer, view(c.data(), 6, m, n)});
  std::vector<double> expected;
  for (Index batch = 0; batch < 6; ++batch) {
    const HostMatrix<float> left{a, batch / 3 * m * k, k, 1};
    const HostMatrix<float> right{b, batch % 3 * k * n, n, 1};
    for (const double sum : product(left, right, m, n, k)) {
      expected.push_back(sum + double{bias[expected.size() % n]} + 2 * double{old[expected.size()]});
    }
  }
  EXPECT_TRUE(near(q.download(c), expected, 1e-5));
}

// The last tiles overlap their neighbours, and yet each element must meet the epilogue once.
TEST(Matmul, EpilogueReadsTheOutputInRaggedTiles) {
  Queue q;
  const Index m = 75;
  const Index k = 83;
  for (const Index n : {72, 69}) {
    const auto a = random_matrix<float>(m, k, k, 1, 0, 7);
    const auto b = random_matrix<float>(k, n, n, 1, 0, 8);
    const auto bias = noise<float>(n, 9);
    const auto old = noise<float>(m * n, 10);
    const auto bias_buffer = q.upload(bias);
    auto c = q.upload(old, 1, m, n);
    ops::matmul(q, q.upload(a.values, m, k), q.upload(b.values, k, n), c, AddBiasAndOld{bias_buffer, c});
    std::vector<double> expected = product(a, b, m, n, k);
    for (Index i = 0; i < m * n; ++i) expected[i] += double{bias[i % n]} + 2 * double{old[i]};
    EXPECT_TRUE(near(q.download(c), expected, 1e-4)) << n;
  }
}

TEST(Matmul, RefusesBadOperandsAndWritesNothing) {
  Queue q;
  auto memory = q.upload(counting<float>(64));
  const auto at = [&](Index offset, const Dims& shape) { return view(memory.data() + offset, shape); };
  const auto multiply = [&](const AnyTensor<float>& a, const AnyTensor<float>& b, const AnyTensor<float>& c) {
    return [=, &q] { ops::matmul(q, a, b, c); };
  };
  EXPECT_TRUE(
      throws<ArgumentError>(multiply(at(0, {2, 3}), at(8, {4, 2}), at(32, {2, 2})), "(2, 3)", "(4, 2)", "(m, k)"));
  EXPECT_TRUE(throws<ArgumentError>(multiply(at(0, {3}), at(8, {3, 2}), at(32, {1, 2})), "two axes"));
  EXPECT_TRUE(throws<ArgumentError>(multiply(at(0, {3, 2, 2}), at(16, {2, 2}), at(32, {2, 2, 2})), "batch axis"));
  EXPECT_TRUE(throws<ArgumentError>(multiply(at(0, {2, 2}), at(8, {2, 2}), at(11, {2, 2})), "overlaps b"));
  EXPECT_TRUE(throws<ArgumentError>(multiply(at(0, {2, 2}), at(8, {2, 2}), view(memory.data() + 32, {2, 2}, {0, 1})),
                                    "strides (0, 1)"));
  EXPECT_EQ(q.download(memory), counting<float>(64));
}

TEST(Matmul, RefusesABiasOrAResidualThatDoesNotFit) {
  Queue q;
  const auto a = q.upload(std::vector<float>{1, 2}, 2, 1);
  const auto b = q.upload(std::vector<float>{1, 2, 3}, 1, 3);
  const auto memory = q.upload(counting<float>(16));
  const auto c = view(memory.data(), 2, 3);
  const auto multiply = [&](const ops::Fused<float>& fused) { return [&, fused] { ops::matmul(q, a, b, c, fused); }; };
  EXPECT_TRUE(throws<ArgumentError>(multiply({.bias = view(memory.data() + 8, 2)}), "the bias", "(2)", "(3)"));
  EXPECT_TRUE(throws<ArgumentError>(multiply({.residual = view(memory.data() + 8, 3, 2)}), "the residual", "(2, 3)"));
  EXPECT_TRUE(throws<ArgumentError>(multiply({.bias = slice(c, 0)}), "overlaps the bias"));
  EXPECT_TRUE(throws<ArgumentError>(multiply({.residual = view(memory.data() + 1, 2, 3)}), "overlaps"));
  EXPECT_EQ(q.download(memory), counting<float>(16));
  q.upload(std::vector<float>{0, 1, 2, 3, 4, 5, 10, 20, 30}, view(memory.data(), 9));
  multiply({.bias = view(memory.data() + 6, 3), .residual = c})();
  EXPECT_EQ(q.download(c), (std::vector<float>{11, 23, 35, 15, 28, 41}));
}

TEST(Matmul, TakesAnOutputBesideItsInputInOneMatrix) {
  Queue q;
  auto both = q.upload(std::vector<float>{1, 2, 0, 0, 3, 4, 0, 0}, 2, 4);
  const auto left = slice(both, whole, Range(0, 2));
  ops::matmul(q, left, left, slice(both, whole, Range(2, 4)));
  EXPECT_EQ(q.download(both), (std::vector<float>{1, 2, 7, 10, 3, 4, 15, 22}));
}

}  // namespace
}  // namespace tegel::test
