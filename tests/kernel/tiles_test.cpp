#include "support/data.hpp"

namespace tegel::test {
namespace {

using Volume = Tensor<int, RowMajor<dyn, dyn, dyn>>;

template <class S>
TEGEL_FN void add_places(S scope, const Xyz<Index>& index, Volume out) {
  for_each(scope, tile<2, 3, 8>(out, index), [&](int& cell, Index z, Index y, Index x) {
    cell += static_cast<int>(10000 * (index.z * 2 + z) + 100 * (index.y * 3 + y) + index.x * 8 + x);
  });
}

TEGEL_FN void by_blocks(Block<32> blk, Volume out) { add_places(blk, blk.index, out); }
TEGEL_FN void by_threads(Thread t, Volume out) { add_places(t, t.block, out); }

TEST(GridOfTiles, GivesEachBlockItsTileAndEachElementOneCall) {
  Queue q;
  const auto out = q.upload(std::vector<int>(std::size_t{3} * 10 * 17), 3, 10, 17);
  q.launch<by_blocks>(Grid::tiles<2, 3, 8>(out.shape()), out);
  q.launch<by_threads>(Grid::tiles<2, 3, 8>({3, 10, 17}, {4, 5}), out);
  const std::vector<int> found = q.download(out);
  for (int i = 0; i < 3 * 10 * 17; ++i)
    ASSERT_EQ(found[i], 2 * (10000 * (i / 170) + 100 * (i / 17 % 10) + i % 17)) << i;
  EXPECT_EQ(Grid::tiles<4>(9).blocks.x, 3);
  EXPECT_TRUE(
      throws<ArgumentError>([&] { q.launch<by_threads>(Grid::tiles<2, 3, 8>(out.shape()), out); }, "needs threads"));
  EXPECT_TRUE(throws<ArgumentError>([] { Grid::tiles<4, 4>({8, -1}); }, "(8, -1) is negative"));
}

TEGEL_FN void number_cells(Block<32> blk, Tensor<int, ColMajor<dyn, dyn>> columns, Matrix<int> rows) {
  for_each(blk, columns, [](int& cell, Index i, Index j) { cell = static_cast<int>(10 * i + j); });
  for_each(blk, {2, rows.extent(1)}, [&](Index i, Index j) { rows(i, j) = static_cast<int>(10 * i + j); });
}

TEST(ForEach, TakesAWholeTensorOrAShapeInBraces) {
  Queue q;
  const auto columns = q.allocate<int>(ColMajor<dyn, dyn>(2, 3));
  const auto rows = q.allocate<int>(columns.shape());
  q.launch<number_cells>(Grid{}, columns, rows);
  EXPECT_EQ(q.download(columns), (std::vector{0, 1, 2, 10, 11, 12}));
  EXPECT_EQ(q.download(rows), (std::vector{0, 1, 2, 10, 11, 12}));
}

TEGEL_FN void swap_ends(Thread t, Matrix<Vec<int, 2>> pairs) { swap(pairs(t.global.y, 0), pairs(t.global.y, 1)); }

TEST(Swap, WorksInKernelsAndBesideTheStandardOne) {
  using Pair = Vec<int, 2>;
  Queue q;
  const auto pairs = q.upload({Pair(1, 2), Pair(3, 4)}, 1, 2);
  q.launch<swap_ends>(Grid::over(Coord{1, 1}), pairs);
  std::vector<Pair> found = q.download(pairs);
  EXPECT_TRUE(all(found[0] == Pair(3, 4)) && all(found[1] == Pair(1, 2)));
  std::iter_swap(found.begin(), found.begin() + 1);
  EXPECT_TRUE(all(found[0] == Pair(1, 2)));
}

}  // namespace
}  // namespace tegel::test
