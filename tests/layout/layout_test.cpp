#include <set>

#include "support/data.hpp"

namespace tegel::test {
namespace {

static_assert(std::is_empty_v<RowMajor<4, 4>> && std::is_empty_v<Padded<8, 8, 1>>);
static_assert(sizeof(RowMajor<dyn, 4>) == sizeof(Index) && sizeof(Strided<dyn, 3>) == 3 * sizeof(Index));
static_assert(RowMajor<2, 3, 4>{}(1, 2, 3) == 23 && ColMajor<2, 3, 4>{}(1, 2, 0) == 5 && Padded<2, 3, 1>{}(1, 1) == 5);
static_assert(RowMajor<dyn, 3, dyn, 5>::static_stride(2) == 5 && RowMajor<dyn, 3, dyn, 5>::static_stride(1) == dyn);

TEST(Layout, MixesStaticAndRunTimeValues) {
  const RowMajor<dyn, 3, dyn> rows(2, 3, 5);
  EXPECT_EQ(rows.strides(), (Coord{15, 5, 1}));
  EXPECT_EQ(rows(1, 2, 4), 29);
  EXPECT_EQ((ColMajor<dyn, dyn>(7, 2).strides()), (Coord{1, 7}));
  const Layout mixed(Axis(Const<4>{}, Index{-3}), Axis(Index{2}, Const<20>{}));
  static_assert(std::is_same_v<decltype(mixed), const Layout<Axis<4, dyn>, Axis<dyn, 20>>>);
  EXPECT_EQ(mixed(3, 1), 11);
  EXPECT_EQ(mixed.min_offset(), -9);
  EXPECT_EQ(mixed.max_offset(), 20);
}

TEST(Layout, OffsetsDoNotOverflowWithIntIndices) {
  constexpr int row = 1 << 29;
  EXPECT_EQ((RowMajor<dyn, 4>(row + 1, 4)(row, 0)), Index{1} << 31);
  EXPECT_EQ((RowMajor<row + 1, 4>{}(row, 0)), Index{1} << 31);
  EXPECT_EQ((RowMajor<dyn, 4>(Index{1} << 33, 4)(0xffffffffU, 0U)), Index{0xffffffff} * 4);
}

TEST(Layout, RefusesNegativeOverflowingAndContradictoryValues) {
  constexpr Index huge = Index{1} << 40;
  EXPECT_TRUE(throws<ArgumentError>([] { RowMajor<dyn, dyn>(3, -1); }, "(3, -1)", "0 or more"));
  EXPECT_TRUE(throws<ArgumentError>([] { RowMajor<dyn, dyn>(+huge, +huge); }, "overflows"));
  EXPECT_TRUE(throws<ArgumentError>([] { RowMajor<dyn>(~std::size_t{0}); }, "negative or overflows"));
  EXPECT_TRUE(throws<ArgumentError>([] { Strided<dyn>(+huge, +huge); }, "overflows"));
  EXPECT_TRUE(throws<ArgumentError>([] { RowMajor<2, dyn>(3, 4); }, "axis 0 has extent 3", "needs extent 2"));
  EXPECT_TRUE(throws<ArgumentError>([] { AnyLayout(std::vector<int>(9, 1)); }, "more than 8 axes"));
  EXPECT_TRUE(throws<ArgumentError>([] { AnyLayout({2, 3}, {1, 2, 3}); }, "same number of axes"));
  EXPECT_TRUE(throws<ArgumentError>([] { RowMajor<2, 3>{}.extent(2); }, "no axis 2"));
}

TEST(Swizzle, PermutesOffsetsAndSpreadsAColumnOverTheBanks) {
  constexpr Swizzled<Swizzle<3, 3, 3>, RowMajor<8, 64>> layout;
  std::set<int> offsets;
  std::set<int> column_runs;
  for (int row = 0; row < 8; ++row) {
    for (int col = 0; col < 64; ++col) offsets.insert(layout(row, col));
    column_runs.insert(layout(row, 8) % 64);
  }
  EXPECT_EQ(offsets.size(), 512U);
  EXPECT_EQ(*offsets.rbegin(), 511);
  EXPECT_EQ(column_runs.size(), 8U);
}

TEST(Overlap, AgreesWithEnumeration) {
  std::uint64_t state = 1;
  const auto below = [&](Index end) {
    return static_cast<Index>((state = state * 6364136223846793005U + 1) >> 33) % end;
  };
  const auto random_layout = [&] {
    return AnyLayout({1 + below(4), 1 + below(3), below(5)}, {below(41) - 20, below(13) - 6, below(7) - 3});
  };
  int overlaps = 0;
  for (int round = 0; round < 20000; ++round) {
    const AnyLayout a = random_layout();
    const AnyLayout b = random_layout();
    const Index distance = 2 * (below(101) - 50);
    std::set<Index> halves;  // of a's 4-byte elements
    for (Index i = 0; i < a.size(); ++i) halves.insert({4 * a.offset_of(i), 4 * a.offset_of(i) + 2});
    bool shared = false;
    for (Index i = 0; i < b.size(); ++i) shared |= halves.contains(distance + 2 * b.offset_of(i));
    ASSERT_EQ(detail::may_overlap(a, 4, b, 2, distance), shared) << round;
    ASSERT_EQ(detail::may_repeat_offsets(a), static_cast<Index>(halves.size()) < 2 * a.size()) << round;
    overlaps += static_cast<int>(shared);
  }
  EXPECT_GT(overlaps, 1000);
}

}  // namespace
}  // namespace tegel::test
