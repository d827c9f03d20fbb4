#include <sstream>

#include "support/data.hpp"

namespace tegel::test {
namespace {

using Ints = std::vector<int>;

TEST(Slice, StepsInBothDirections) {
  Ints cells = counting<int>(7);
  const auto t = view(cells.data(), 7);
  for (int begin = -2; begin < 9; ++begin) {
    for (int end = -2; end < 9; ++end) {
      for (int step = -8; step < 9; ++step) {
        const bool valid =
            step > 0 ? 0 <= begin && begin <= end && end <= 7 : step < 0 && -1 <= end && end <= begin && begin < 7;
        if (!valid) {
          ASSERT_TRUE(throws<ArgumentError>([&] { slice(t, Range(begin, end, step)); }, "in steps of", "extent 7"));
          continue;
        }
        Ints expected;
        for (int i = begin; step > 0 ? i < end : i > end; i += step) expected.push_back(i);
        ASSERT_EQ(elements(slice(t, Range(begin, end, step))), expected);
      }
    }
  }
  EXPECT_EQ(elements(slice(t, Range(2, 7, INT64_MAX))), Ints{2});
  const auto fixed = slice(view(cells.data(), Const<7>()), Range(Const<6>(), Const<0>(), Const<-4>()));
  static_assert(std::is_same_v<decltype(fixed)::layout_type, Layout<Axis<2, -4>>>);
  EXPECT_EQ(elements(fixed), (Ints{6, 2}));
  EXPECT_EQ(elements(flip<1>(view(cells.data(), 2, 3))), (Ints{2, 1, 0, 5, 4, 3}));
  EXPECT_EQ(elements(flip<0>(view(cells.data(), RowMajor<2, 2>()))), (Ints{2, 3, 0, 1}));
  EXPECT_EQ(flip<0>(view(cells.data(), 0)).size(), 0);
}

TEST(Views, PromiseOnlyTheAlignmentThatIsLeft) {
  using Aligned = Tensor<float, RowMajor<dyn, dyn>, 16>;
  using Static = Tensor<float, RowMajor<4, 6>, 64>;
  static_assert(decltype(slice(Aligned(), Range(0, 4, 2)))::static_alignment == 16);
  static_assert(decltype(slice(Aligned(), whole, Range(Const<0>(), 4, 3)))::static_alignment == 4);
  static_assert(decltype(zipped_divide(Aligned(), by_mode<4, 4>()))::static_alignment == 16);
  static_assert(decltype(logical_divide(Static(), by_mode(2)))::static_alignment == 4);
  static_assert(decltype(reshape(Static(), 8, 3))::static_alignment == 4);
  static_assert(decltype(broadcast(Aligned(), 2, 2))::static_alignment == 4);
  static_assert(decltype(split<0>(Static(), Const<2>(), 1))::static_alignment == 16);
  const Registers<float, 2, 6> cells{};
  EXPECT_EQ(split<1>(cells, 2, 1).alignment(), 4);
}

TEST(Split, CutsOneAxis) {
  Ints cells = counting<int>(10);
  const auto t = view(cells.data(), 2, 5);
  EXPECT_EQ(elements(split<1>(t, 4, 1)), (Ints{2, 3, 7, 8}));
  EXPECT_EQ(elements(split<1>(t, 4, 2)), (Ints{4, 9}));
  EXPECT_EQ(split<1>(t, 4, 3).shape(), (Coord{2, 0}));
  const auto half = split<0>(view(cells.data(), RowMajor<2, 5>()), Const<2>(), 1);
  static_assert(std::is_same_v<decltype(half)::layout_type, RowMajor<1, 5>>);
  EXPECT_EQ(elements(half), counting<int>(5, 5));
  EXPECT_TRUE(throws<ArgumentError>([&] { split<0>(t, 0, 0); }, "no part 0 of 0"));
}

TEST(Permute, ReordersAxes) {
  Ints cells = counting<int>(24);
  const auto t = permute<2, 0, 1>(view(cells.data(), 2, 3, 4));
  EXPECT_EQ(t.shape(), (Coord{4, 2, 3}));
  EXPECT_EQ(t(3, 1, 2), 23);
  EXPECT_EQ(t(1, 0, 2), 9);
}

TEST(Reshape, KeepsTheRowMajorOrderOrRefuses) {
  Ints cells = counting<int>(48);
  const auto t = view(cells.data(), 6, 8);
  const Matrix<int> wide = reshape(t, 3, 16);
  EXPECT_EQ(wide(2, 1), 33);
  const auto left = slice(t, whole, Range(0, 4));
  EXPECT_EQ(elements(reshape(left, 2, 3, 2, 2)), elements(left));
  EXPECT_EQ(elements(reshape(flip<0>(flip<1>(t)), 48)), Ints(cells.rbegin(), cells.rend()));
  EXPECT_EQ(reshape(slice(t, whole, Range(0, 0)), 0, 5).shape(), (Coord{0, 5}));
  const auto fixed = reshape(view(cells.data(), ColMajor<4, 6>()), Const<4>(), Const<2>(), Const<3>());
  static_assert(std::is_same_v<decltype(fixed)::layout_type, Layout<Axis<4, 1>, Axis<2, 12>, Axis<3, 4>>>);
  EXPECT_EQ(fixed(1, 1, 2), 21);
  EXPECT_TRUE(throws<ArgumentError>([&] { reshape(left, 3, 8); }, "new axis 8:1", "mode 4:1"));
  EXPECT_TRUE(throws<ArgumentError>([&] { reshape(left, 5, 5); }, "24 elements"));
  EXPECT_TRUE(throws<ArgumentError>([&] { reshape(t, 5, 5); }, "48 elements", "has 25"));
}

TEST(Broadcast, RepeatsWithStrideZero) {
  Ints cells = counting<int>(3);
  EXPECT_EQ(elements(broadcast(view(cells.data(), 3), 2, 3)), (Ints{0, 1, 2, 0, 1, 2}));
  EXPECT_EQ(elements(broadcast(view(cells.data(), 3, 1), 3, 2)), (Ints{0, 0, 1, 1, 2, 2}));
  const auto fixed = broadcast(view(cells.data(), RowMajor<3, 1>()), Const<3>(), Const<2>());
  static_assert(std::is_same_v<decltype(fixed)::layout_type, Layout<Axis<3, 1>, Axis<2, 0>>>);
  EXPECT_EQ(fixed(2, 1), 2);
  EXPECT_TRUE(throws<ArgumentError>([&] { broadcast(view(cells.data(), 3), 2, 4); }, "extent 3", "extent 4 or 1"));
  EXPECT_TRUE(throws<ArgumentError>([&] { broadcast(view(cells.data(), 1), -1); }, "negative"));
}

TEST(Recast, SeesTheSameBytes) {
  alignas(16) std::uint32_t cells[2][4] = {{0x10000, 0x30002, 0, 0}, {0, 0, 0, 0x70006}};
  const auto halves = recast<std::uint16_t>(view(cells[0], 2, 4));
  EXPECT_EQ(halves.shape(), (Coord{2, 8}));
  EXPECT_EQ(halves(0, 3), 3);
  EXPECT_EQ(recast<std::uint16_t>(transposed(view(cells)))(7, 1), 7);
  EXPECT_EQ((recast<Vec<std::uint32_t, 2>>(view(cells))(1, 1).y), 0x70006U);
  EXPECT_TRUE(throws<ArgumentError>([&] { recast<std::uint64_t>(view(cells[0], 2, 3)); }, "3:1", "whole elements"));
  EXPECT_TRUE(throws<ArgumentError>([&] { recast<std::uint64_t>(view(cells[0] + 1, 2)); }, "aligned to 4"));
}

TEST(Tiles, VisitEachTileInOrder) {
  Ints cells = counting<int>(35);
  const auto t = view(cells.data(), 5, 7);
  Ints corners;
  Index covered = 0;
  for (const auto part : tiles<2, 3>(t)) {
    corners.push_back(part(0, 0));
    covered += part.size();
  }
  EXPECT_EQ(corners, (Ints{0, 3, 6, 14, 17, 20, 28, 31, 34}));
  EXPECT_EQ(covered, 35);
  const auto column = tiles<2, 3>(t, whole, 1);
  EXPECT_EQ(column.size(), 3);
  EXPECT_EQ(elements(column[2]), (Ints{31, 32, 33}));
  EXPECT_EQ(column.cyclic(4)(0, 0), 17);
  EXPECT_EQ((++column.begin()).index(), (Coord{1, 1}));
  EXPECT_EQ((tiles<2, 3>(t)[5](0, 0)), 20);
  EXPECT_TRUE(throws<ArgumentError>([&] { column[3]; }, "no tile 3 among 3"));
  const auto none = tiles<2, 3>(view(cells.data(), 0, 7));
  EXPECT_TRUE(none.begin() == none.end());
}

template <class V, class Threads>
void expect_dealt(const V& t, const Threads& threads) {
  for (int row = 0; row < threads.extent(0); ++row) {
    for (int col = 0; col < threads.extent(1); ++col) {
      Ints expected;
      for (Index i = row; i < t.extent(0); i += threads.extent(0)) {
        for (Index j = col; j < t.extent(1); j += threads.extent(1)) expected.push_back(t(i, j));
      }
      EXPECT_EQ(elements(distribute(t, threads, static_cast<int>(threads(row, col)))), expected) << threads;
    }
  }
}

TEST(Distribute, TakesAnyThreadLayout) {
  Ints cells = counting<int>(128);
  const auto t = view(cells.data(), 9, 11);
  expect_dealt(t, raked_product(RowMajor<2, 2>(), ColMajor<2, 3>()));
  expect_dealt(t, Swizzled<Swizzle<2, 0, 2>, RowMajor<4, 4>>());
  expect_dealt(t, Padded<2, 3, 1>());
  expect_dealt(t, ColMajor<dyn, dyn>(3, 4));
  expect_dealt(view(cells.data(), tile_to_shape(RowMajor<2, 4>(), Const<8>(), Const<16>())), RowMajor<4, 2>());
  EXPECT_TRUE(throws<ArgumentError>([&] { distribute<Padded<2, 3, 1>>(t, 3); }, "no coordinate", "offset 3"));
  EXPECT_TRUE(throws<ArgumentError>([&] { distribute(t, Strided<2, 2>({2, 2}, {1, 0}), 0); }, "repeat"));
}

TEST(NestedTensor, WorksInTheViews) {
  Ints cells = counting<int>(48);
  const auto t = view(cells.data(), blocked_product(RowMajor<2, 3>(), ColMajor<4, 2>()));
  EXPECT_EQ(t(5, 4), 3 + 2 * 6 + 1 + 24);
  EXPECT_EQ(&slice(t, 5)(4), &t(5, 4));
  EXPECT_EQ(&slice(t, whole, 4)(5), &t(5, 4));
  EXPECT_EQ(&transposed(t)(4, 5), &t(5, 4));
  EXPECT_EQ(&(tile<4, 3>(t, 1, 1)(1, 1)), &t(5, 4));
  EXPECT_EQ(&flatten(t)(1, 2, 1, 1), &t(5, 4));
  EXPECT_EQ(&(group_modes<0, 2>(t)(5 + 4 * 8)), &t(5, 4));
  EXPECT_EQ(&coalesce(t)(5, 1, 1), &t(5, 4));
  EXPECT_EQ(&broadcast(t, 2, 8, 6)(1, 5, 4), &t(5, 4));
  EXPECT_EQ((window<2, 2>(t, 7, 5).load({0, 0}, fill(-1))), t(7, 5));
  EXPECT_EQ(t.load({8, 0}, wrapped), t(0, 0));
  EXPECT_EQ(load_vector<2>(t, {0, 2}).y, t(0, 3));
  EXPECT_TRUE(throws<ArgumentError>([&] { tile<4, 3>(t, 2, 0); }, "no tile 2"));

  using Loose = Layout<Strided<dyn, dyn>, Strided<3, dyn>>;
  const Tensor<const int, Loose> loose(t);
  EXPECT_EQ(elements(loose), elements(t));
  EXPECT_EQ(elements(tile<4, 3>(loose, 1, 1)), elements(tile<4, 3>(t, 1, 1)));
  EXPECT_TRUE(throws<ArgumentError>([&] { tile<4, 2>(loose, 0, 0); }, "mode 3:2", "outer mode 3:1"));
  EXPECT_TRUE(throws<ArgumentError>([&] { tile<6, 3>(loose, 0, 0); }, "reaches past the end"));
}

TEST(NestedTensor, ComesFromDividingAndStaysInside) {
  Ints cells = counting<int>(24);
  const auto t = view(cells.data(), 4, 6);
  EXPECT_EQ(elements(slice(flat_divide(t, by_mode<2, 3>()), whole, whole, 1, 1)), elements(tile<2, 3>(t, 1, 1)));
  EXPECT_EQ(elements(slice(zipped_divide(t, by_mode<2, 3>()), whole, 1)), (Ints{12, 18, 13, 19, 14, 20}));
  EXPECT_EQ(elements(compose(t, by_mode(Layout<Axis<2, 3>>(), 2))), (Ints{0, 1, 18, 19}));
  EXPECT_TRUE(throws<ArgumentError>([&] { zipped_divide(t, by_mode<2, 4>()); }, "reaches past the end", "6 elements"));
  EXPECT_TRUE(throws<ArgumentError>([&] { compose(view(cells.data(), 4), Strided<2>(2, -1)); }, "before the start"));
}

TEST(Arithmetic, PairsElementsByCoordinate) {
  Registers<int, 2, 2> a{{1, 2, 3, 4}};
  Ints cells{10, 30, 20, 40};
  const auto b = view(cells.data(), ColMajor<2, 2>());
  EXPECT_EQ(elements((a + b).view()), (Ints{11, 22, 33, 44}));
  EXPECT_EQ(elements((100 - b / a * 2).view()), Ints(4, 80));
  EXPECT_EQ(elements((slice(a, whole, Range(Const<0>(), Const<1>())) * slice(b, 0)).view()), (Ints{10, 20, 30, 60}));
  a += transposed(a);
  EXPECT_EQ(elements(a.view()), (Ints{2, 5, 5, 8}));
  slice(b, 1) -= 5;
  assign(b, transposed(b));
  EXPECT_EQ(elements(b), (Ints{10, 25, 20, 35}));
  assign(slice(b, whole, 0), 7);
  EXPECT_EQ(cells, (Ints{7, 7, 25, 35}));
  Registers<f16, 2, 2> halves{};
  assign(halves, slice(a, 1));
  halves *= 0.5;
  EXPECT_EQ(to_string(halves), "[[2.5, 4],\n [2.5, 4]]");
}

TEST(Arithmetic, OneValueSetsAllAndAScalarKeepsItsRange) {
  Registers<f16, 3> halves{49984.0F};
  halves /= 199936;
  EXPECT_EQ(to_string(halves), "[0.25, 0.25, 0.25]");
  EXPECT_EQ(to_string(Registers<int, 3>{7, 8, 9}), "[7, 8, 9]");
}

/// Each thread takes its share of every tile in a row of tiles, from the last row up.
TEGEL_FN void sum_tiles(Thread t, Matrix<const int> in, Tensor<int, RowMajor<4, 6>> out) {
  using Threads = Layout<Layout<Axis<2, 3>>, Axis<3, 1>>;
  Registers<int, 2, 2> sums;
  assign(sums, 1000);
  for (const auto part : tiles<4, 6>(flip<0>(in), 1)) sums += distribute<Threads>(interior(part), t.local.x);
  assign(distribute<Threads>(out, t.local.x), sums * 2);
}

TEGEL_FN void rearranged(Thread t, Matrix<const int> in, Matrix<int> out) {
  const Index i = t.global.x;
  out(0, i) = reshape(slice(in, whole, Range(0, 12, 2)), 2, 24)(1, i);
  out(1, i) = zipped_divide(in, by_mode<2, 3>())(1, i);
  out(2, i) = broadcast(split<0>(in, 8, 3), 16, 12)(i, 5);
  out(3, i) = distribute(in, ColMajor<dyn, dyn>(t.block_size.x / 4, 4), t.local.x)(1, 2);
}

TEST(Views, GiveTheSameInAKernel) {
  Queue q;
  const auto in = q.upload(counting<int>(96), 8, 12);
  auto sums = q.allocate<int>(RowMajor<4, 6>());
  q.launch<sum_tiles>(Grid{.blocks = 1, .threads = 6}, in, sums);
  const Ints found = q.download(sums);
  for (int i = 0; i < 24; ++i) EXPECT_EQ(found[i], 2 * (1006 + 2 * ((3 - i / 6) * 12 + i % 6))) << i;

  auto out = q.allocate<int>(4, 16);
  q.launch<rearranged>(Grid{.blocks = 1, .threads = 16}, in, out);
  const Ints rows = q.download(out);
  for (int i = 0; i < 16; ++i) {
    EXPECT_EQ(rows[i], 48 + 2 * i);
    EXPECT_EQ(rows[16 + i], 12 + i % 4 * 24 + i / 4 * 3);
    EXPECT_EQ(rows[32 + i], 41);
    EXPECT_EQ(rows[48 + i], (4 + i % 4) * 12 + 8 + i / 4);
  }
}

TEGEL_FN void show(Block<32> blk, Matrix<const int> in) {
  print(blk, "layout", zipped_divide(in.layout(), by_mode<2, 1>()), Swizzled<Swizzle<1, 0, 1>, RowMajor<4>>());
  print(blk, reshape(in, 2, 2, 2));
}

TEST(Print, ShowsLayoutsAndTensors) {
  Queue q;
  Ints cells = counting<int>(8);
  const std::string expected = "[[[0, 1],\n  [2, 3]],\n [[4, 5],\n  [6, 7]]]";
  ::testing::internal::CaptureStdout();
  q.launch<show>(Grid{.blocks = 1}, q.upload(cells, 4, 2));
  q.wait();
  EXPECT_EQ(::testing::internal::GetCapturedStdout(),
            "layout ((2,1),(2,2)):((2,1),(4,1)) Sw<1,0,1> o 0 o 4:1\n" + expected + "\n");
  std::ostringstream out;
  out << view(cells.data(), 2, 2, 2) << view(cells.data(), 0) << slice(view(cells.data(), 8), 7);
  EXPECT_EQ(out.str(), expected + "[]7");
}

}  // namespace
}  // namespace tegel::test
