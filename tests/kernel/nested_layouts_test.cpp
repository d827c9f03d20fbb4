#include "support/data.hpp"

// Tensors with nested layouts in `copy`, `mma`, shared memory, `launch` and `download`.
namespace tegel::test {
namespace {

template <class Block, Index Rows, Index Cols>
using TiledTo = decltype(tile_to_shape(Block(), Const<Rows>(), Const<Cols>()));

/// Copies through shared memory, and also shows where each element lay there.
template <class L>
TEGEL_FN void through(Block<64> blk, Matrix<const float> in, Matrix<float> out, Span<float> raw,
                      SharedTensor<float, L> tile) {
  copy(blk, in, tile, fill(-1));
  blk.barrier();
  copy(blk, tile, out);
  copy(blk, view(tile.data(), raw.size()), raw);
}

template <class L, class... Request>
void expect_copied(const L& layout, const Request&... request) {
  Queue q;
  const Index rows = layout.extent(0);
  const Index cols = layout.extent(1);
  for (const Index missing : {0, 3}) {
    const auto in = q.upload(counting<float>(rows * (cols - missing)), rows, cols - missing);
    auto out = poisoned<float>(q, rows, cols);
    auto raw = poisoned<float>(q, layout.size());
    launch<through<L>>(q, Grid{.blocks = 1}, in, out, raw, request...);
    const std::vector<float> found = q.download(out);
    const std::vector<float> stored = q.download(raw);
    for (Index i = 0; i < rows * cols; ++i) {
      const auto expected = static_cast<float>(i % cols < cols - missing ? i - i / cols * missing : -1);
      ASSERT_EQ(found[i], expected) << layout << " at " << i;
      ASSERT_EQ(stored[layout(i / cols, i % cols)], expected) << layout << " at " << i;
    }
  }
}

TEST(NestedLayouts, AreCopiedThroughSharedMemory) {
  expect_copied(TiledTo<RowMajor<4, 8>, 16, 32>());  // whole runs of four
  expect_copied(TiledTo<RowMajor<2, 6>, 6, 12>());   // a run of four would cross into the next block
  expect_copied(TiledTo<Swizzled<Swizzle<2, 2, 2>, RowMajor<4, 16>>, 8, 32>());
  expect_copied(raked_product(RowMajor<4, 4>(), RowMajor<2, 2>()));
  using Loose = Layout<Strided<dyn, dyn>, Strided<dyn, dyn>>;
  const Loose loose({2, 3, 6, 2}, {6, 12, 1, 36});
  expect_copied(loose, loose);
}

template <class T, class A, class B, class C>
TEGEL_FN void multiply(Block<64> blk, Matrix<const T> a, Matrix<const T> b, Tensor<float, C> c, SharedTensor<T, A> left,
                       SharedTensor<T, B> right) {
  copy(blk, a, left);
  copy(blk, b, right);
  blk.barrier();
  Fragment<float, 32, 32, 64> sums{};
  mma(blk, left, right, sums);
  copy(blk, sums, c);
}

template <class T, class A, class B>
void expect_multiplied() {
  using C = TiledTo<RowMajor<8, 2>, 32, 32>;
  Queue q;
  const std::vector<T> a = noise<T>(32 * 32, 1);
  const std::vector<T> b = noise<T>(32 * 32, 2);
  std::vector<double> expected(32 * 32);
  for (int i = 0; i < 32 * 32; ++i) {
    for (int k = 0; k < 32; ++k)
      expected[i] += static_cast<double>(a[i / 32 * 32 + k]) * static_cast<double>(b[k * 32 + i % 32]);
  }
  auto memory = poisoned<float>(q, 32 * 32);
  const auto c = view(memory.data(), C());
  launch<multiply<T, A, B, C>>(q, Grid{.blocks = 1}, q.upload(a, 32, 32), q.upload(b, 32, 32), c);
  EXPECT_TRUE(near(q.download(c), expected, 1e-4));
}

TEST(NestedLayouts, AreMultiplied) {
  expect_multiplied<float, TiledTo<RowMajor<2, 4>, 32, 32>, TiledTo<RowMajor<8, 8>, 32, 32>>();
  using RowsInterleaved = Layout<Layout<Axis<2, 512>, Axis<16, 32>>, Axis<32, 1>>;  // its rows can be loaded whole
  expect_multiplied<bf16, RowsInterleaved, RowsInterleaved>();
}

using Pairs = Layout<Strided<dyn, dyn>>;
TEGEL_FN void number(Thread t, Tensor<int, Pairs> out) { out(t.global.x) = static_cast<int>(t.global.x); }

TEST(NestedLayouts, AreCheckedByLaunch) {
  Queue q;
  auto memory = q.upload(std::vector<int>(6));
  q.launch<number>(Grid::over(6), view(memory.data() + 2, Pairs({3, 2}, {-1, 3})));
  EXPECT_EQ(q.download(memory), (std::vector<int>{2, 1, 0, 5, 4, 3}));
  const auto overlapping = view(memory.data(), Pairs({3, 2}, {1, 2}));
  EXPECT_TRUE(throws<ArgumentError>([&] { q.launch<number>(Grid::over(6), overlapping); }, "repeat elements"));
}

}  // namespace
}  // namespace tegel::test
