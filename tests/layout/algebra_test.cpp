#include <sstream>

#include "support/data.hpp"

namespace tegel::test {
namespace {

using Offsets = std::vector<Index>;

template <class L>
Offsets offsets(const L& layout) {
  Offsets all;
  for (Index i = 0; i < layout.size(); ++i) all.push_back(layout(i));
  return all;
}

/// The same flat layout, with nothing static.
template <class... Axes>
auto at_run_time(const Layout<Axes...>& layout) {
  return Strided<(Axes::static_extent < 0 ? Axes::static_extent : dyn)...>(layout.shape(), layout.strides());
}

template <Index Extent, Index Stride>
using Line = Layout<Axis<Extent, Stride>>;
using Gapped = Layout<Axis<4, 1>, Axis<3, 10>>;
using Nested = Layout<Layout<Axis<2, 1>, Axis<4, 8>>, Axis<4, 2>>;
using Mixed = Layout<Layout<Axis<2, 1>, Axis<dyn, 8>>, Axis<4, dyn>>;
using Atom = Swizzled<Swizzle<3, 3, 3>, RowMajor<8, 64>>;

static_assert(std::is_empty_v<Nested> && sizeof(Tensor<float, Nested>) == sizeof(float*));
static_assert(sizeof(Mixed) == 2 * sizeof(Index) && std::is_trivially_copyable_v<Mixed>);
static_assert(Nested::rank == 2 && Nested::static_extent(0) == 8 && Mixed::static_extent(0) == dyn);
static_assert(Nested()(5, 3) == 1 + 2 * 8 + 3 * 2 && Nested()(5 + 3 * 8) == Nested()(5, 3) && cosize(Nested()) == 32);
static_assert(std::is_same_v<decltype(compose(Gapped(), Line<2, 3>())), Line<2, 3>>);
static_assert(std::is_same_v<decltype(complement(Line<4, 1>(), Const<10>())), Line<3, 4>>);
static_assert(std::is_same_v<decltype(coalesce(ColMajor<2, 1, 6>())), Line<12, 1>>);
static_assert(std::is_same_v<decltype(nest(mode_of<0>(Nested()), Line<4, 2>())), Nested>);
static_assert(std::is_same_v<decltype(group_modes<0, 2>(flatten(Nested()))), Nested>);
static_assert(std::is_same_v<decltype(mode_of<0, 1>(Nested())), Line<4, 8>>);
static_assert(std::is_same_v<decltype(flatten(group_modes<0, 2>(Atom()))), Swizzled<Atom::swizzle_type, Atom::Leaves>>);
static_assert(sizeof(Tensor<float, decltype(tile_to_shape(Atom(), Const<16>(), Const<64>()))>) == sizeof(float*));

// What is static in the operands stays static in the result.
static_assert(std::is_same_v<decltype(zipped_divide(RowMajor<dyn, dyn>(), by_mode<4, 8>())),
                             Layout<Layout<Axis<4, dyn>, Axis<8, 1>>, Layout<Axis<dyn, dyn>, Axis<dyn, 8>>>>);
static_assert(std::is_same_v<decltype(recast<2, 8>(RowMajor<4, dyn>())), Layout<Axis<4, dyn>, Axis<dyn, 1>>>);

TEST(NestedLayout, MixesStaticAndRunTimeLeaves) {
  const Mixed mixed({2, 3, 4}, {1, 8, -30});
  EXPECT_EQ(mixed.shape(), (Coord{6, 4}));
  EXPECT_EQ(mixed(5, 1), 1 + 16 - 30);
  EXPECT_EQ(mixed.min_offset(), -90);
  EXPECT_EQ(to_string(mixed), "((2,3),4):((1,8),-30)");
  EXPECT_EQ(to_string(permute<1, 0>(mixed)), "(4,(2,3)):(-30,(1,8))");
  EXPECT_EQ(to_string(nest(mixed, Axis(5, Const<7>()))), "(((2,3),4),5):(((1,8),-30),7)");
  EXPECT_TRUE(throws<ArgumentError>([] { Mixed({3, 3, 4}, {1, 8, 2}); }, "has extent 3", "needs extent 2"));
  std::ostringstream out;
  out << Line<4, 2>() << ' ' << Atom();
  EXPECT_EQ(out.str(), "4:2 Sw<3,3,3> o 0 o (8,64):(64,1)");
}

template <class L>
void expect_round_trips(const L& layout) {
  for (Index i = 0; i < layout.size(); ++i) {
    const auto at = to_coordinate(layout, i);
    ASSERT_EQ(to_index(layout, at), i);
    ASSERT_EQ(layout(at), layout(i));
    ASSERT_EQ(coordinate_at(layout, layout(i)), at);
  }
}

TEST(NestedLayout, GoesBetweenIndicesCoordinatesAndOffsets) {
  expect_round_trips(Nested());
  expect_round_trips(Mixed({2, 3, 4}, {1, 8, 31}));
  expect_round_trips(Atom());
  expect_round_trips(Strided<dyn, 1, dyn>({2, 1, 3}, {2, 0, 5}));
  EXPECT_EQ(to_coordinate(Nested(), 13), (Coord{5, 1}));
  EXPECT_TRUE(throws<ArgumentError>([] { to_coordinate(Nested(), 32); }, "no element 32", "(8, 4)"));
  EXPECT_TRUE(throws<ArgumentError>([] { to_index(Nested(), {8, 0}); }, "(8, 0) is outside"));
  EXPECT_TRUE(throws<ArgumentError>([] { coordinate_at(Gapped(), 5); }, "no coordinate of (4,3):(1,10)", "offset 5"));
  EXPECT_TRUE(throws<ArgumentError>([] { coordinate_at(Strided<4, 3>({4, 3}, {1, 3}), 3); }, "overlap"));
}

TEST(Algebra, KnownAnswersWithRunTimeValues) {
  using Two = Strided<dyn, dyn>;
  using One = Strided<dyn>;
  const Two gapped({4, 3}, {1, 10});
  EXPECT_EQ(offsets(compose(Two({2, 3}, {1, 2}), Two({2, 3}, {3, 1}))), (Offsets{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(offsets(compose(gapped, One(2, 3))), (Offsets{0, 3}));
  EXPECT_TRUE(throws<ArgumentError>([&] { compose(gapped, One(4, 3)); }, "inner mode 4:3", "outer mode 4:1"));
  EXPECT_TRUE(throws<ArgumentError>([&] { compose(gapped, One(6, 1)); }, "inner mode 6:1", "outer mode 4:1"));
  EXPECT_TRUE(throws<ArgumentError>(
      [] {
        compose(Two({6, 2}, {1, 7}), Two({3, 2}, {2, 3}));
      },
      "compose((6,2):(1,7), (3,2):(2,3))", "modes 3:2 and 2:3", "outer mode 6:1"));
  EXPECT_TRUE(throws<ArgumentError>([] { complement(Two({2, 2}, {1, 3}), 12); }, "mode 2:3", "mode 2:1"));
  EXPECT_EQ(offsets(complement(One(4, 1), 10)), (Offsets{0, 4, 8}));
  EXPECT_TRUE(throws<ArgumentError>([] { compose(One(2, Index{1} << 40), One(2, Index{1} << 40)); }, "beyond 2^56"));
  EXPECT_TRUE(throws<ArgumentError>([] { complement(One(4, 1), -1); }, "negative"));
}

TEST(Algebra, StaticAndRunTimeFormsAgree) {
  const auto agree = [](const auto& a, const auto& b, auto operation, const std::string& expected) {
    const auto fixed = operation(a, b);
    static_assert(std::is_empty_v<decltype(fixed)>);
    const auto found = operation(at_run_time(a), at_run_time(b));
    EXPECT_EQ(to_string(fixed), expected);
    EXPECT_EQ(offsets(found), offsets(fixed)) << expected;
  };
  const Layout<Axis<2, 4>, Axis<2, 1>> block;
  agree(
      Layout<Axis<6, 8>, Axis<2, 2>>(), RowMajor<4, 3>(), [](auto a, auto b) { return compose(a, b); },
      "((2,2),3):((24,2),8)");
  agree(
      Layout<Axis<4, 2>, Axis<2, 1>, Axis<3, 8>>(), Line<4, 2>(), [](auto a, auto b) { return logical_divide(a, b); },
      "((2,2),(2,3)):((4,1),(2,8))");
  agree(
      RowMajor<6, 4>(), Line<2, 3>(), [](auto a, auto b) { return tiled_divide(a, by_mode(b, Const<2>())); },
      "((2,2),3,2):((12,1),4,2)");
  agree(
      block, Line<6, 1>(), [](auto a, auto b) { return logical_product(a, b); }, "((2,2),(2,3)):((4,1),(2,8))");
  agree(
      RowMajor<2, 2>(), ColMajor<3, 2>(), [](auto a, auto b) { return raked_product(a, b); },
      "((3,2),(2,2)):((4,2),(12,1))");
  agree(
      block, block, [](auto a, auto) { return tile_to_shape(a, Const<4>(), Const<4>()); },
      "((2,2),(2,2)):((4,2),(1,8))");
  agree(
      Gapped(), block, [](auto a, auto) { return left_inverse(a); }, "(10,3):(1,4)");
  agree(
      RowMajor<3, 4>(), block, [](auto a, auto) { return right_inverse(a); }, "(4,3):(3,1)");
  agree(
      Gapped(), block, [](auto a, auto) { return recast<2, 4>(a); }, "(2,3):(1,5)");
}

TEST(Algebra, KeepsASwizzleOutermost) {
  const auto whole = tile_to_shape(Atom(), Const<16>(), 128);
  const auto wide = recast<2, 16>(Atom());
  EXPECT_EQ(to_string(wide), "Sw<3,0,3> o 0 o (8,8):(8,1)");
  for (int row = 0; row < 16; ++row) {
    for (int col = 0; col < 128; ++col) {
      ASSERT_EQ(whole(row, col), Atom()(row % 8, col % 64) + 512 * (row / 8 + col / 64 * 2));
      ASSERT_EQ(8 * wide(row % 8, col % 8), Atom()(row % 8, col % 8 * 8));
    }
  }
}

/// Each row of `out` gets the offsets of one result.
TEGEL_FN void tabulate(Thread t, Strided<dyn, dyn> outer, RowMajor<dyn, dyn> matrix, Matrix<Index> out) {
  const Index i = t.global.x;
  out(0, i) = blocked_product(RowMajor<2, 2>(), ColMajor<2, 3>())(i);
  out(1, i) = zipped_divide(matrix, by_mode<2, 3>())(i);
  out(2, i) = compose(outer, RowMajor<4, 6>())(i);
  out(3, i) = tile_to_shape(RowMajor<2, 2>(), Const<4>(), matrix.extent(1))(i);
  out(4, i) = to_index(matrix, coordinate_at(matrix, i));
  out(5, i) = recast<4, 2>(matrix)(i);
}

TEST(Algebra, GivesTheSameInAKernel) {
  Queue q;
  const Strided<dyn, dyn> outer({12, 2}, {3, 1});
  const RowMajor<dyn, dyn> matrix(4, 6);
  auto out = q.allocate<Index>(6, 24);
  q.launch<tabulate>(Grid::over(24), outer, matrix, out);
  const auto row = [&](int number) { return q.download(slice(out, number)); };
  for (Index i = 0; i < 24; ++i) {
    const Index blocked = i % 2 * 2 + i / 2 % 2 * 4 + i / 4 % 2 + i / 8 * 8;
    const Index inner = i % 4 * 6 + i / 4;
    EXPECT_EQ(row(0)[i], blocked);
    EXPECT_EQ(row(1)[i], i % 2 * 6 + i / 2 % 3 + i / 6 % 2 * 12 + i / 12 * 3);
    EXPECT_EQ(row(2)[i], inner % 12 * 3 + inner / 12);
    EXPECT_EQ(row(3)[i], blocked);
    EXPECT_EQ(row(4)[i], i / 6 + i % 6 * 4);
    EXPECT_EQ(row(5)[i], i % 4 * 12 + i / 4);
  }
}

}  // namespace
}  // namespace tegel::test
