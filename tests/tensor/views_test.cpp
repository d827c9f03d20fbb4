#include "support/data.hpp"

namespace tegel::test {
namespace {

using Ints = std::vector<int>;

TEST(Tile, KnowsItsEdge) {
  Ints cells = counting<int>(30);
  const auto part = tile<16, 2>(view(cells.data(), 10, 3), 0, 1);
  static_assert(decltype(part)::capacity(0) == 16);
  EXPECT_EQ(part.shape(), (Coord{10, 1}));
  EXPECT_EQ(part(9, 0), 29);
  EXPECT_EQ(part.load({10, 0}, fill(-1)), -1);
  EXPECT_EQ(part.load({0, 1}, fill(-1)), -1);
  part.store({0, 1}, 99);
  EXPECT_EQ(cells, counting<int>(30));
  EXPECT_EQ(elements(tile<4, 1>(part, 2, 0)), (Ints{26, 29}));
  EXPECT_EQ((tile<4, 1>(part, 3, 0).size()), 0);
  EXPECT_EQ((tile<4, 1>(part, -1, 0).size()), 0);
}

TEST(Tile, StaysStaticWhereTilesFitExactly) {
  int cells[4][6] = {};
  const auto part = tile<2, 3>(view(cells), 1, 1);
  static_assert(sizeof part == sizeof(void*));
  EXPECT_EQ(&part(1, 2), &cells[3][5]);
  EXPECT_TRUE(throws<ArgumentError>([&] { tile<2, 3>(view(cells), 2, 0); }, "no tile 2"));
}

TEST(Window, SticksOutOnBothSides) {
  Ints cells = counting<int>(3, 1);
  const auto wide = window<9>(view(cells.data(), 3), -4);
  const auto all = [&](auto edge) {
    Ints values;
    for (int i = 0; i < wide.extent(0); ++i) values.push_back(wide.load(i, edge));
    return values;
  };
  EXPECT_EQ(all(fill(0)), (Ints{0, 0, 0, 0, 1, 2, 3, 0, 0}));
  EXPECT_EQ(all(clamped), (Ints{1, 1, 1, 1, 1, 2, 3, 3, 3}));
  EXPECT_EQ(all(wrapped), (Ints{3, 1, 2, 3, 1, 2, 3, 1, 2}));
  EXPECT_TRUE(throws<ArgumentError>([&] { interior(wide); }, "sticks out"));
  EXPECT_EQ(elements(interior(window(view(cells.data(), 3), Coord{1}, Coord{2}))), (Ints{2, 3}));
  EXPECT_FALSE(is_interior(wide));
  EXPECT_TRUE(is_interior(window<2>(view(cells.data(), 3), 1)));
  EXPECT_TRUE(is_interior(tile<2>(view(cells.data(), 3), 0)));
  EXPECT_FALSE(is_interior(tile<2>(view(cells.data(), 3), 1)));
}

TEST(Slice, PicksRangesAndDropsAxes) {
  Ints cells = counting<int>(24);
  const auto t = view(cells.data(), 2, 3, 4);
  const Matrix<int> second = slice(t, 1);
  EXPECT_EQ(second(0, 0), 12);
  EXPECT_EQ(elements(slice(t, whole, 2, Range(1, 3))), (Ints{9, 10, 21, 22}));
  EXPECT_EQ(elements(slice(t, whole, Range(1, 2), 0)), (Ints{4, 16}));
  EXPECT_EQ(elements(slice(t, Range(0, 2), 1, 1)), (Ints{5, 17}));
  EXPECT_EQ(elements(slice(t, 1, Range(Const<1>{}, Const<3>{}), 3)), (Ints{19, 23}));
  EXPECT_EQ(slice(t, 1, 1, 1)(), 17);
  EXPECT_TRUE(throws<ArgumentError>([&] { slice(t, 2); }, "index 2", "axis 0", "extent 2"));
  EXPECT_TRUE(throws<ArgumentError>([&] { slice(t, whole, Range(2, 4)); }, "2 to 4", "axis 1", "extent 3"));
}

TEST(Transpose, ExchangesTheLastTwoAxes) {
  Ints cells = counting<int>(12);
  EXPECT_EQ(elements(transposed(view(cells.data(), 2, 3))), (Ints{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(elements(slice(transposed(view(cells.data(), 2, 2, 3)), 1)), (Ints{6, 9, 7, 10, 8, 11}));
  static_assert(std::is_same_v<decltype(transposed(transposed(Matrix<int>()))), Matrix<int>>);
}

TEST(Vectorize, GroupsNeighboursOrRefuses) {
  alignas(16) int cells[2][6] = {{0, 1, 2, 3, 4, 5}, {6, 7, 8, 9, 10, 11}};
  const Matrix<Vec<int, 2>> pairs = vectorize<2>(view(cells[0], 2, 6));
  EXPECT_EQ(pairs.shape(), (Coord{2, 3}));
  EXPECT_EQ(pairs(1, 2).y, 11);
  EXPECT_EQ(vectorize<2>(tile<1, 4>(view(cells), 1, 1))(0, 0).x, 10);
  EXPECT_TRUE(throws<ArgumentError>([&] { vectorize<4>(view(cells[0] + 1, 4)); }, "aligned to 4 bytes", "needs 16"));
  EXPECT_TRUE(throws<ArgumentError>([&] { vectorize<4>(view(cells[0], 6)); }, "extent 6", "multiple of 4"));
  EXPECT_TRUE(throws<ArgumentError>([&] { vectorize<4>(view(cells[0], Strided<2, 4>({2, 4}, {6, 1}))); }, "stride 6"));
  EXPECT_TRUE(throws<ArgumentError>([&] { vectorize<2>(view(cells[0], Strided<dyn>(4, 2))); }, "stride 2", "stride 1"));
}

template <class Threads, class V>
void expect_dealt(const V& t) {
  for (int thread_row = 0; thread_row < Threads{}.extent(0); ++thread_row) {
    for (int thread_col = 0; thread_col < Threads{}.extent(1); ++thread_col) {
      Ints expected;
      for (Index i = thread_row; i < t.extent(0); i += Threads{}.extent(0)) {
        for (Index j = thread_col; j < t.extent(1); j += Threads{}.extent(1)) expected.push_back(t(i, j));
      }
      EXPECT_EQ(elements(distribute<Threads>(t, Threads{}(thread_row, thread_col))), expected);
    }
  }
}

TEST(Distribute, DealsEachElementToOneThread) {
  Ints cells = counting<int>(96);
  expect_dealt<RowMajor<4, 3>>(view(cells.data(), RowMajor<8, 12>{}));
  expect_dealt<ColMajor<4, 3>>(view(cells.data(), 3, 11));
  expect_dealt<RowMajor<1, 4>>(tile<4, 6>(view(cells.data(), 7, 11), 1, 1));
  EXPECT_TRUE(throws<ArgumentError>([&] { distribute<RowMajor<4>>(view(cells.data(), 9), 4); }, "no thread 4"));
}

TEST(Views, SeeThroughASwizzle) {
  Ints cells(64);
  const auto t = view(cells.data(), Swizzled<Swizzle<3, 0, 3>, RowMajor<8, 8>>{});
  EXPECT_EQ(&t(3, 5), &cells[3 * 8 + (5 ^ 3)]);
  EXPECT_EQ(&(tile<2, 4>(t, 1, 1)(1, 1)), &t(3, 5));
  EXPECT_EQ(&slice(transposed(t), 5)(3), &t(3, 5));
}

TEST(Views, TakeAContainerAndAShapeAsOneValue) {
  Ints cells = counting<int>(6);
  const Coord<2> shape{2, 3};
  const Matrix<int> matrix = view(cells, shape);
  EXPECT_EQ(&matrix(1, 0), &cells[3]);
  EXPECT_EQ(&view(cells.data(), shape)(1, 1), &cells[4]);
  EXPECT_EQ(view(std::as_const(cells), 3, 2)(2, 0), 4);
  EXPECT_EQ(reshape(view(cells), shape)(1, 2), 5);
  EXPECT_EQ(elements(broadcast(slice(matrix, 1), shape)), (Ints{3, 4, 5, 3, 4, 5}));
  EXPECT_TRUE(throws<ArgumentError>([&] { view(cells, 2, 4); }, "6 values", "(2, 4) needs 8"));
}

}  // namespace
}  // namespace tegel::test
