#include "hopper.hpp"

namespace tegel::test {
namespace {

using MmaAsync = Hopper;

enum class Held { by_rows, by_columns, in_registers };

/// c = 2 a b, with operands that the threads themselves put into shared memory.
template <class T, Index N, Index K, Held A, Held B>
struct Twice {
  template <Held How, Index Rows, Index Cols>
  using Tile = std::conditional_t<How == Held::by_columns, SharedTile<T, Cols, Rows>, SharedTile<T, Rows, Cols>>;

  template <Held How, class V>
  TEGEL_FN static auto matrix(const V& t) {
    if constexpr (How == Held::by_columns) {
      return transposed(t);
    } else {
      return t.view();
    }
  }

  TEGEL_FN void operator()(Block<128> blk, Matrix<const T> a, Matrix<const T> b, Matrix<float> c, Tile<A, 64, K> a_tile,
                           Tile<B, K, N> b_tile) const {
    const auto left = matrix<A>(a_tile);
    const auto right = matrix<B>(b_tile);
    for_each(blk, a.shape(), [&](Index i, Index k) { left(i, k) = a(i, k); });
    for_each(blk, b.shape(), [&](Index k, Index j) { right(k, j) = b(k, j); });
    fence_async(blk);
    blk.barrier();
    WarpgroupFragment<float, N> sums;
    for_each(blk, sums, [](float& sum, int /*row*/, int /*col*/) { sum = 1000; });
    for (int round = 0; round < 2; ++round) {
      if constexpr (A == Held::in_registers) {
        WarpgroupFragment<T, K> held;
        for_each(blk, held, [&](T& value, int i, int k) { value = a(i, k); });
        mma_async(blk, held, right, sums, {.accumulate = round > 0});
      } else if (round == 0) {
        mma_async(blk, left, right, sums, {.accumulate = false});
      } else {
        // The same in the smallest steps, which start inside the tiles' lines.
        constexpr Index step = 32 / sizeof(T);
        unroll<K / step>([&](auto k) { mma_async(blk, tile<64, step>(left, 0, k), tile<step, N>(right, k, 0), sums); });
      }
      wait_mma(blk, sums);
    }
    for_each(blk, sums, [&](float sum, int i, int j) { c(i, j) = sum; });
  }
};

/// Small integers, whose sums are exact even in fp8's tensor cores.
template <class T, Index N, Index K, Held A, Held B>
void expect_product(Queue& q) {
  std::vector<T> a = noise<T>(64 * K, 1);
  std::vector<T> b = noise<T>(K * N, 2);
  for (std::vector<T>* side : {&a, &b}) {
    for (T& value : *side) value = std::round(3 * static_cast<float>(value));
  }
  std::vector<double> expected(64 * N);
  for (Index i = 0; i < 64 * N; ++i) {
    for (Index k = 0; k < K; ++k)
      expected[i] += 2 * static_cast<double>(a[i / N * K + k]) * static_cast<double>(b[k * N + i % N]);
  }
  const auto c = poisoned<float>(q, 64, N);
  launch(q, Grid{}, Twice<T, N, K, A, B>{}, q.upload(a, 64, K), q.upload(b, K, N), c);
  EXPECT_TRUE(near(q.download(c), expected, 0)) << "n = " << N << ", k = " << K;
}

TEST_F(MmaAsync, LinesAlongKWithEverySwizzle) {
  expect_product<f16, 16, 16, Held::by_rows, Held::by_columns>(q);
  expect_product<bf16, 192, 96, Held::by_rows, Held::by_columns>(q);
  expect_product<e4m3, 32, 256, Held::by_rows, Held::by_columns>(q);
  expect_product<e5m2, 64, 64, Held::by_rows, Held::by_columns>(q);
}

TEST_F(MmaAsync, LinesAcrossKWithEverySwizzle) {
  expect_product<f16, 16, 32, Held::by_columns, Held::by_rows>(q);
  expect_product<bf16, 32, 48, Held::by_rows, Held::by_rows>(q);
  expect_product<f16, 256, 32, Held::by_columns, Held::by_rows>(q);
}

TEST_F(MmaAsync, ALeftOperandInRegisters) {
  expect_product<bf16, 128, 48, Held::in_registers, Held::by_rows>(q);
  expect_product<f16, 16, 16, Held::in_registers, Held::by_columns>(q);
}

template <class T>
TEGEL_FN void store_numbers(Block<128> blk, TmaTarget<SharedTile<T, 64, 32>> out, SharedTile<T, 64, 32> staging) {
  WarpgroupFragment<float, 64> numbers;
  for_each(blk, numbers, [](float& value, int i, int j) { value = static_cast<float>(i * 31 + j); });
  store_async(blk, numbers, out.tile(0, 0), staging);
  wait_stores(blk);
}

template <class T>
void expect_stored(Queue& q) {
  const auto out = poisoned<T>(q, 61, 56);
  launch<store_numbers<T>>(q, Grid{}, out);
  std::vector<double> expected;
  for (int i = 0; i < 61; ++i) {
    for (int j = 0; j < 56; ++j) expected.push_back(i * 31 + j);
  }
  EXPECT_TRUE(near(q.download(out), expected, 0));
}

TEST_F(MmaAsync, AFragmentIsStoredThroughANarrowerTile) {
  expect_stored<f16>(q);
  expect_stored<float>(q);
}

}  // namespace
}  // namespace tegel::test
