#include "support/data.hpp"

namespace tegel::test {
namespace {

template <Precision P, class Sums, class ALayout, class BLayout, bool Staged>
struct Multiply {
  using scope_type = Block<Sums::threads>;

  template <class T, class Sum>
  TEGEL_FN void operator()(scope_type blk, Matrix<T> a, Matrix<T> b, Matrix<Sum> c, SharedTensor<T, ALayout> a_tile,
                           SharedTensor<T, BLayout> b_tile) const {
    constexpr Index depth = ALayout::capacity(1);
    Sums sums{};
    for (Index k = 0; k < ceil_div(a.extent(1), depth); ++k) {
      const auto left = tile<Sums::rows, depth>(a, blk.index.y, k);
      const auto right = tile<depth, Sums::cols>(b, k, blk.index.x);
      if constexpr (Staged) {
        copy(blk, left, a_tile, fill(0));
        copy(blk, right, b_tile, fill(0));
        blk.barrier();
        mma<P>(blk, a_tile, b_tile, sums);
        blk.barrier();
      } else {
        mma<P>(blk, left, right, sums);
      }
    }
    copy(blk, sums, tile<Sums::rows, Sums::cols>(c, blk.index.y, blk.index.x));
  }
};

/// Small integers, so that the product is exact in every type and order.
template <class T, class Sums, class ALayout, class BLayout, bool Staged = true, Precision P = Precision::full>
void expect_product() {
  constexpr Index m = 75;
  constexpr Index n = 70;
  constexpr Index k = 83;
  std::vector<T> a;
  std::vector<T> b;
  for (const float x : noise<float>(m * k, 1)) a.push_back(static_cast<T>(static_cast<int>(x * 50)));
  for (const float x : noise<float>(k * n, 2)) b.push_back(static_cast<T>(static_cast<int>(x * 50)));
  std::vector<double> expected(m * n);
  for (Index i = 0; i < m * n; ++i) {
    for (Index p = 0; p < k; ++p)
      expected[i] += static_cast<double>(a[i / n * k + p]) * static_cast<double>(b[p * n + i % n]);
  }
  Queue q;
  auto c = q.upload(std::vector<typename Sums::value_type>(m * n, -1), m, n);
  q.launch(Grid{.blocks = {ceil_div(n, Sums::cols), ceil_div(m, Sums::rows)}},
           Multiply<P, Sums, ALayout, BLayout, Staged>{}, q.upload(a, m, k), q.upload(b, k, n), c,
           SharedTensor<T, ALayout>{}, SharedTensor<T, BLayout>{});
  EXPECT_TRUE(near(q.download(c), expected, 0));
}

using Square = Fragment<float, 64, 64, 128>;

TEST(Mma, HalvesInEveryOrder) {
  expect_product<f16, Square, RowMajor<64, 32>, RowMajor<32, 64>>();
  expect_product<bf16, Square, ColMajor<64, 16>, ColMajor<16, 64>>();
  expect_product<bf16, Square, Swizzled<Swizzle<3, 3, 3>, RowMajor<64, 64>>,
                 Swizzled<Swizzle<3, 3, 3>, RowMajor<64, 64>>>();
}

TEST(Mma, HalvesThatAreMisalignedRaggedOrInGlobalMemory) {
  expect_product<f16, Square, Padded<64, 16, 1>, RowMajor<16, 64>>();
  expect_product<bf16, Fragment<float, 16, 24, 64>, RowMajor<16, 21>, RowMajor<21, 24>>();
  expect_product<bf16, Square, RowMajor<64, 32>, RowMajor<32, 64>, false>();
  expect_product<f16, Fragment<float, 10, 10, 32>, RowMajor<10, 7>, RowMajor<7, 10>>();
}

TEST(Mma, FloatsByMultiplyAdds) {
  expect_product<float, Square, RowMajor<64, 32>, RowMajor<32, 64>>();
  expect_product<float, Fragment<float, 32, 32, 64, Spread<2, 4, 4, 4>>, ColMajor<32, 6>, ColMajor<6, 32>>();
  expect_product<float, Square, RowMajor<64, 8>, RowMajor<8, 64>, false>();
}

TEST(Mma, Tf32) { expect_product<float, Square, RowMajor<64, 20>, RowMajor<20, 64>, true, Precision::tf32>(); }

TEGEL_FN void edge_times_staged(Block<32> blk, Matrix<const float> a, Matrix<float> c, Shared<float, 8, 8> b) {
  for_each(blk, b.shape(), [&](Index i, Index j) { b(i, j) = static_cast<float>(i + j); });
  blk.barrier();
  Fragment<float, 16, 8, 32> sums{};
  mma(blk, tile<16, 8>(a, 0, 0), b, sums);
  copy(blk, sums, tile<16, 8>(c, 0, 0));
}

TEST(Mma, CountsOneOperandAsZeroPastItsEdge) {
  Queue q;
  auto c = poisoned<float>(q, 1, 2);
  q.launch<edge_times_staged>(Grid{.blocks = 1}, q.upload(counting<float>(3, 1), 1, 3), c);
  EXPECT_EQ(q.download(c), (std::vector<float>{8, 14}));
}

TEST(Mma, OtherTypes) {
  expect_product<double, Fragment<double, 32, 16, 32>, RowMajor<32, 8>, RowMajor<8, 16>>();
  expect_product<std::int8_t, Fragment<int, 32, 16, 32>, RowMajor<32, 16>, RowMajor<16, 16>>();
}

}  // namespace
}  // namespace tegel::test
