#include "support/data.hpp"

namespace tegel::test {
namespace {

/// Passes each tile of `in` through shared memory. `out` gets the part inside the edges, and `whole` all of it.
template <class Runner, class Staging>
struct ThroughShared {
  using scope_type = Runner;
  int filler;

  template <class In, class Out, class Whole, class T>
  TEGEL_FN void operator()(Runner scope, In in, Out out, Whole whole_tiles, SharedTensor<T, Staging> staged) const {
    constexpr Index rows = Staging::capacity(0);
    constexpr Index cols = Staging::capacity(1);
    const Xyz<Index> block = detail::thread_of(scope).block;
    copy(scope, tile<rows, cols>(in, block.y, block.x), staged, fill(filler));
    scope.barrier();
    copy(scope, staged, tile<rows, cols>(out, block.y, block.x));
    for_each(scope, staged.shape(),
             [&](Index i, Index j) { whole_tiles(block.y * rows + i, block.x * cols + j) = staged(i, j); });
  }
};

template <class Runner, class Staging, class T, class L>
void expect_tiles(const L& layout, Index offset, int filler) {
  Queue q;
  const Index rows = layout.extent(0);
  const Index cols = layout.extent(1);
  SCOPED_TRACE(::testing::Message() << rows << "x" << cols << " at " << offset << " fill " << filler);
  std::vector<T> values(offset + layout.max_offset() + 1);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(1 + i % 113);
  const auto in = q.upload(values);
  auto out = q.upload(std::vector<T>(values.size() + 16));
  const Grid grid{.blocks = {ceil_div(cols, Staging::capacity(1)), ceil_div(rows, Staging::capacity(0))},
                  .threads = 64};
  auto all = q.allocate<T>(grid.blocks.y * Staging::capacity(0), grid.blocks.x * Staging::capacity(1));
  q.launch(grid, ThroughShared<Runner, Staging>{filler}, view(in.data() + offset, layout),
           view(out.data() + offset, layout), all, SharedTensor<T, Staging>{});
  std::vector<double> expected_out(out.size());
  std::vector<double> expected_all(all.size(), filler);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < cols; ++j) {
      expected_all[all.layout()(i, j)] = expected_out[offset + layout(i, j)] =
          static_cast<double>(values[offset + layout(i, j)]);
    }
  }
  EXPECT_TRUE(near(q.download(out), expected_out, 0));
  EXPECT_TRUE(near(q.download(all), expected_all, 0));
}

template <class Runner, class Staging, class T>
void expect_any_width() {
  for (const int filler : {0, 7}) {
    for (const Index cols : {96, 100, 102, 103}) {
      for (const Index offset : {0, 1, 2, 4})
        expect_tiles<Runner, Staging, T>(RowMajor<dyn, dyn>(42, cols), offset, filler);
    }
    expect_tiles<Runner, Staging, T>(Strided<dyn, dyn>({42, 99}, {112, 1}), 0, filler);
  }
}

TEST(Copy, TilesOfAnyAlignmentWithEdges) {
  expect_any_width<Block<64>, RowMajor<16, 32>, float>();
  expect_any_width<Block<64>, Swizzled<Swizzle<3, 3, 3>, RowMajor<16, 64>>, bf16>();
  expect_any_width<Block<64>, Padded<5, 48, 16>, std::int8_t>();
  expect_any_width<Thread, Padded<16, 32, 2>, f16>();
}

TEST(Copy, ColumnMajorWith129Rows) {
  expect_tiles<Block<64>, ColMajor<32, 8>, float>(ColMajor<dyn, dyn>(129, 19), 0, 0);
  expect_tiles<Block<64>, ColMajor<32, 8>, float>(ColMajor<dyn, dyn>(128, 19), 0, 0);
  expect_tiles<Block<64>, Padded<32, 8, 1>, double>(ColMajor<dyn, dyn>(129, 19), 1, 3);
}

TEST(Copy, StridesThatAllowNoRuns) {
  expect_tiles<Block<64>, RowMajor<16, 32>, float>(Strided<dyn, dyn>({20, 70}, {144, 2}), 0, 0);
  expect_tiles<Block<64>, RowMajor<16, 32>, float>(Strided<dyn, dyn>({20, 70}, {1, 20}), 0, 0);
}

TEGEL_FN void copy_static(Block<32> blk, Tensor<const int, RowMajor<2, 3>> in, Tensor<float, RowMajor<2, 3>> out) {
  copy(blk, in, out);
}

TEST(Copy, AStaticTwoByThreeTensor) {
  Queue q;
  auto out = poisoned<float>(q, 2, 3);
  q.launch<copy_static>(Grid{.blocks = 1}, q.upload(counting<int>(6), 2, 3), out);
  EXPECT_EQ(q.download(out), counting<float>(6));
}

TEGEL_FN void copy_to_ints(Block<32> blk, Span<const float> in, Span<int> out) { copy(blk, in, out); }

TEST(Copy, SaturatesFloatsToIntegers) {
  Queue q;
  auto out = q.allocate<int>(5);
  q.launch<copy_to_ints>(Grid{.blocks = 1}, q.upload(std::vector{3e9F, std::nanf(""), -3e9F, -1.5F, 1e30F}), out);
  EXPECT_EQ(q.download(out), (std::vector{INT32_MAX, 0, INT32_MIN, -1, INT32_MAX}));
}

TEGEL_FN void copy_run_time(Block<32> blk, Span<const float> in, Span<float> out, Shared<float, dyn> staged) {
  copy(blk, in, staged, clamped);
  blk.barrier();
  copy(blk, staged, out);
}

TEST(Copy, RunTimeExtents) {
  Queue q;
  auto out = poisoned<float>(q, 203);
  q.launch<copy_run_time>(Grid{.blocks = 1}, q.upload(counting<float>(198)), out, 203);
  auto expected = counting<float>(198);
  expected.resize(203, 197);
  EXPECT_EQ(q.download(out), expected);
  if (q.device().kind != DeviceKind::cpu) return;
  q.launch<copy_run_time>(Grid{.blocks = 1}, q.upload(counting<float>(198)), out, 100);
  EXPECT_TRUE(throws<KernelError>([&] { q.wait(); }, "source has extent 198", "target has 100"));
}

/// Sums each element's 3 x 3 neighbourhood.
template <int Rule>
TEGEL_FN void box_sum(Block<64> blk, Matrix<const int> in, Matrix<int> out, Shared<int, 10, 12> halo) {
  const auto source = window<10, 12>(in, blk.index.y * 8 - 1, blk.index.x * 10 - 1);
  if constexpr (Rule == 0) copy(blk, source, halo, fill(-3));
  if constexpr (Rule == 1) copy(blk, source, halo, clamped);
  if constexpr (Rule == 2) copy(blk, source, halo, wrapped);
  blk.barrier();
  Fragment<int, 8, 10, 64> sums{};
  for_each(blk, sums, [&](int& sum, int i, int j) {
    for (int k = 0; k < 9; ++k) sum += halo(i + k / 3, j + k % 3);
  });
  copy(blk, sums, window<8, 10>(out, blk.index.y * 8, blk.index.x * 10));
}

TEST(Copy, WindowsBringTheirHalo) {
  Queue q;
  constexpr int rows = 27;
  constexpr int cols = 35;
  const auto in = q.upload(counting<int>(rows * cols), rows, cols);
  auto out = q.allocate<int>(rows, cols);
  unroll<3>([&](auto rule) {
    launch<box_sum<rule>>(q, Grid{.blocks = {4, 4}}, in, out);
    std::vector<int> expected(rows * cols);
    for (int n = 0; n < rows * cols * 9; ++n) {
      const int i = n / 9 / cols + n % 9 / 3 - 1;
      const int j = n / 9 % cols + n % 3 - 1;
      const int nearest = clamp(i, 0, rows - 1) * cols + clamp(j, 0, cols - 1);
      const int values[] = {i < 0 || j < 0 || i == rows || j == cols ? -3 : nearest, nearest,
                            (i + rows) % rows * cols + (j + cols) % cols};
      expected[n / 9] += values[rule];
    }
    EXPECT_EQ(q.download(out), expected) << rule;
  });
}

template <Index Rows, Index Cols>
TEGEL_FN void through_fragment(Block<64> blk, Matrix<const bf16> in, Matrix<float> out, Span<float> total) {
  Fragment<float, Rows, Cols, 64> values;
  copy(blk, tile<Rows, Cols>(in, blk.index.y, blk.index.x), values, fill(1001));
  const float sum = block_reduce(blk, values, 0.0F);
  once(blk, [&] { atomic_add(total(0), sum); });
  copy(blk, values, tile<Rows, Cols>(out, blk.index.y, blk.index.x));
}

template <Index Rows, Index Cols>
void expect_fragments(Index rows, Index cols) {
  Queue q;
  std::vector<bf16> values(rows * cols);
  std::vector<double> expected;
  const Grid grid{.blocks = {ceil_div(cols, Cols), ceil_div(rows, Rows)}};
  Index sum = 1001 * (grid.blocks.x * Cols * grid.blocks.y * Rows - rows * cols);
  for (Index i = 0; i < rows * cols; sum += i++ % 101) expected.push_back(static_cast<double>(values[i] = i % 101));
  auto out = poisoned<float>(q, rows, cols);
  auto total = q.upload(std::vector{0.0F});
  launch<through_fragment<Rows, Cols>>(q, grid, q.upload(values, rows, cols), out, total);
  EXPECT_TRUE(near(q.download(out), expected, 0));
  EXPECT_EQ(q.download(total)[0], static_cast<float>(sum));
}

TEST(Copy, FragmentsOfAnyShape) {
  for (const Index cols : {300, 301}) {
    expect_fragments<32, 16>(37, cols);
    expect_fragments<1, 256>(3, cols);
    expect_fragments<7, 9>(16, cols);
  }
}

}  // namespace
}  // namespace tegel::test
