#include <gtest/gtest.h>

#include <set>

#include "layout/enumerated.hpp"

namespace tegel::test {
namespace {

using detail::text;

/// Runs `law(dice)`, which returns whether the operation gave an answer. Both outcomes must be common, if both can be.
template <class Law>
void check_law(Law law, bool may_refuse = true) {
  Dice dice(7);
  int answered = 0;
  for (int round = 0; round < law_rounds && !::testing::Test::HasFailure(); ++round) answered += law(dice) ? 1 : 0;
  EXPECT_GT(answered, law_rounds / 10);
  EXPECT_EQ(answered < law_rounds - law_rounds / 20, may_refuse) << answered;
}

Offsets mode_sizes(const Tree& layout) {
  Offsets sizes;
  for (int i = 0; i < layout.rank(); ++i) sizes.push_back(layout.mode(i).size().value);
  return sizes;
}

/// The offsets of the leaves that do not repeat.
Offsets distinct_offsets(Tree layout) {
  for (int i = 0; i < layout.count; ++i) {
    if (layout[i].stride.value == 0) layout[i].extent.value = 1;
  }
  return offsets_of(layout);
}

TEST(Laws, CoalesceKeepsOffsetsWithTheFewestLeaves) {
  check_law(
      [](Dice& dice) {
        const Tree a = dice.layout(4, -3);
        const Tree r = answer<Op::coalesce>(a).layout;
        EXPECT_EQ(offsets_of(r), offsets_of(a)) << text(a);
        EXPECT_EQ(offsets_of(answer<Op::drop_broadcast>(a).layout), distinct_offsets(a)) << text(a);
        for (int i = 1; i < r.count; ++i) {
          EXPECT_TRUE(r[i - 1].extent.value > 1 && r[i].extent.value > 1) << text(a);
          EXPECT_NE(r[i].stride.value, r[i - 1].extent.value * r[i - 1].stride.value) << text(a);
        }
        return true;
      },
      false);
}

TEST(Laws, ComposeIsExactAndRefusesOnlyWhatHasNoAnswer) {
  check_law([](Dice& dice) {
    const Tree a = dice.layout(4, -3);
    const Tree b = dice.layout(3, 0, dice.between(2, 6));
    const Answer r = answer<Op::compose>(a, b);
    EXPECT_EQ(!r.refused, has_composition(a, b)) << text(a, " o ", b);
    if (r.refused) return false;
    EXPECT_EQ(offsets_of(r.layout), looked_up(a, offsets_of(b))) << text(a, " o ", b);
    EXPECT_TRUE(b.is_bare() || mode_sizes(r.layout) == mode_sizes(b)) << text(a, " o ", b);
    const bool inside = sorted(offsets_of(b)).back() < a.size().value;
    EXPECT_EQ(answer<Op::compose>(a, b, false, {.confined = true}).refused, !inside) << text(a, " o ", b);
    return true;
  });
}

TEST(Laws, ComplementCoversEachOffsetOnce) {
  check_law([](Dice& dice) {
    const Tree a = dice.layout(3, -1);
    const Index size = dice.between(1, 60);
    const Answer r = answer<Op::complement>(a, numbers({size}));
    EXPECT_EQ(r.refused ? Offsets{} : offsets_of(r.layout), tiling(offsets_of(a), size)) << text(a, " in ", size);
    return !r.refused;
  });
}

TEST(Laws, RightInverseLeadsBackToEachOffset) {
  check_law(
      [](Dice& dice) {
        const Tree a = dice.layout(4, -1);
        const Offsets all = offsets_of(a);
        const Offsets r = offsets_of(answer<Op::right_inverse>(a).layout);
        EXPECT_LT(sorted(r).back(), std::ssize(all)) << text(a);
        EXPECT_EQ(looked_up(a, r), first_integers(r.size())) << text(a);
        for (int kept = 0; kept < 1 << a.count; ++kept) {  // no choice of leaves covers more
          Tree part = a;
          for (int i = 0; i < a.count; ++i) part[i].extent.value = (kept >> i & 1) != 0 ? a[i].extent.value : 1;
          if (part.size().value <= std::ssize(r)) continue;
          EXPECT_NE(sorted(offsets_of(part)), first_integers(part.size().value)) << text(a);
        }
        return true;
      },
      false);
}

TEST(Laws, LeftInverseLeadsBackToEachIndex) {
  check_law([](Dice& dice) {
    const Tree a = dice.layout(3, -1);
    const Offsets all = offsets_of(a);
    const Answer r = answer<Op::left_inverse>(a);
    if (!r.refused) {
      EXPECT_LT(sorted(all).back(), r.layout.size().value) << text(a);
      EXPECT_EQ(looked_up(r.layout, all), first_integers(all.size())) << text(a);
      return true;
    }
    bool strides_divide = sorted(all)[0] == 0;
    for (int i = 0; i < a.count * a.count; ++i) {
      const algebra::Leaf& low = a[i / a.count];
      const algebra::Leaf& high = a[i % a.count];
      if (low.extent.value == 1 || high.extent.value == 1 || low.stride.value <= 0) continue;
      strides_divide =
          strides_divide && (high.stride.value < low.stride.value || high.stride.value % low.stride.value == 0);
    }
    EXPECT_FALSE(strides_divide && std::set(all.begin(), all.end()).size() == all.size()) << text(a);
    return false;
  });
}

TEST(Laws, DivideGivesTheTileAndItsCopies) {
  check_law([](Dice& dice) {
    const Tree a = dice.layout(3, -3);
    const Tree tile = dice.layout(2);
    const Offsets starts = tiling(distinct_offsets(tile), a.size().value);
    const Answer r = answer<Op::logical_divide>(a, tile);
    if (r.refused) {
      const Tree rest =
          answer<Op::complement>(answer<Op::drop_broadcast>(tile).layout, numbers({a.size().value})).layout;
      EXPECT_TRUE(starts.empty() || !has_composition(a, algebra::pair_of(tile, rest))) << text(a, " / ", tile);
      return false;
    }
    EXPECT_EQ(offsets_of(r.layout), looked_up(a, sums(offsets_of(tile), starts))) << text(a, " / ", tile);
    EXPECT_EQ(mode_sizes(r.layout), (Offsets{tile.size().value, std::ssize(starts)})) << text(a, " / ", tile);
    return true;
  });
}

/// Where the copies of `block` start that `places` picks; nothing if `block` tiles nothing.
Offsets starts_of_copies(const Tree& block, const Tree& places) {
  Offsets picked = offsets_of(places);
  const Offsets starts = tiling(distinct_offsets(block), block.size().value * (sorted(picked).back() + 1));
  if (starts.empty()) return {};
  for (Index& place : picked) place = starts.at(place);
  return picked;
}

TEST(Laws, ProductsPlaceCopiesOfTheBlock) {
  check_law([](Dice& dice) {
    const Tree a = dice.layout(2, 0, 3);
    const Tree b = dice.layout(3, 0, 3);
    const Offsets starts = starts_of_copies(a, b);
    const Answer r = answer<Op::logical_product>(a, b);
    const Answer blocked = answer<Op::blocked_product>(a, b);
    const Answer raked = answer<Op::raked_product>(a, b);
    EXPECT_TRUE(blocked.refused == r.refused && raked.refused == r.refused) << text(a, " x ", b);
    if (r.refused) {
      const Index size = a.size().value * (sorted(offsets_of(b)).back() + 1);
      const Tree gaps = answer<Op::complement>(answer<Op::drop_broadcast>(a).layout, numbers({size})).layout;
      EXPECT_TRUE(starts.empty() || !has_composition(gaps, b)) << text(a, " x ", b);
      return false;
    }
    EXPECT_EQ(offsets_of(r.layout), sums(offsets_of(a), starts)) << text(a, " x ", b);
    EXPECT_TRUE(blocked.layout.rank() == std::max(a.rank(), b.rank()) && raked.layout.rank() == blocked.layout.rank());
    for (Index i = 0, weight = 1; i < blocked.layout.rank(); ++i) {
      const int mode = static_cast<int>(i);
      Offsets copies;
      for (Index j = 0; j < b.mode(mode).size().value; ++j) copies.push_back(starts.at(j * weight));
      weight *= std::ssize(copies);
      EXPECT_EQ(offsets_of(blocked.layout.mode(mode)), sums(offsets_of(a.mode(mode)), copies)) << text(a, " x ", b);
      EXPECT_EQ(offsets_of(raked.layout.mode(mode)), sums(copies, offsets_of(a.mode(mode)))) << text(a, " x ", b);
    }
    return true;
  });
}

/// By mode, an operation is the same as on each mode alone; the arrangements differ only in where the parts go.
template <Op Logical, Op Zipped, Op Tiled, Op Flat>
bool check_arrangements(Dice& dice) {
  const Tree a = dice.layout(3, 1, 3);
  const Tree b = dice.layout(2, 1, 3);
  const Answer r = answer<Logical>(a, b, true);
  bool refused = b.rank() > a.rank();
  std::vector<std::string> pairs;
  std::vector<Offsets> firsts;
  std::vector<Offsets> seconds;
  for (int i = 0; i < a.rank() && !refused; ++i) {
    const Answer part = i < b.rank() ? answer<Logical>(a.mode(i), b.mode(i)) : Answer{a.mode(i), false, {}};
    refused = part.refused;
    pairs.push_back(text(part.layout));
    if (i < b.rank()) firsts.push_back(offsets_of(part.layout.mode(0)));
    seconds.push_back(offsets_of(i < b.rank() ? part.layout.mode(1) : part.layout));
  }
  EXPECT_EQ(r.refused, refused) << text(a, " by ", b);
  if (refused) return false;
  for (int i = 0; i < a.rank(); ++i) EXPECT_EQ(text(r.layout.mode(i)), pairs[i]);
  const auto modes = [](const Tree& layout, int first, int end) {
    std::vector<Offsets> all;
    for (int i = first; i < (end < 0 ? layout.rank() : end); ++i) all.push_back(offsets_of(layout.mode(i)));
    return all;
  };
  const Tree zipped = answer<Zipped>(a, b, true).layout;
  const Tree tiled = answer<Tiled>(a, b, true).layout;
  const Tree flat = answer<Flat>(a, b, true).layout;
  EXPECT_TRUE(zipped.rank() == 2 && modes(zipped.mode(0), 0, -1) == firsts && modes(zipped.mode(1), 0, -1) == seconds);
  EXPECT_TRUE(modes(tiled.mode(0), 0, -1) == firsts && modes(tiled, 1, -1) == seconds) << text(a, " by ", b);
  EXPECT_TRUE(modes(flat, 0, b.rank()) == firsts && modes(flat, b.rank(), -1) == seconds) << text(a, " by ", b);
  return true;
}

TEST(Laws, DivisionsByMode) {
  check_law(check_arrangements<Op::logical_divide, Op::zipped_divide, Op::tiled_divide, Op::flat_divide>);
}

TEST(Laws, ProductsByMode) {
  check_law(check_arrangements<Op::logical_product, Op::zipped_product, Op::tiled_product, Op::flat_product>);
}

TEST(Laws, ComposeByModeLeavesFurtherModes) {
  check_law([](Dice& dice) {
    const Tree a = dice.layout(4, -3);
    const Tree b = dice.layout(2);
    const Answer r = answer<Op::compose>(a, b, true);
    bool exists = b.rank() <= a.rank();
    for (int i = 0; i < b.rank(); ++i) exists = exists && has_composition(a.mode(i), b.mode(i));
    EXPECT_EQ(!r.refused, exists) << text(a, " o ", b);
    for (int i = 0; i < a.rank() && !r.refused; ++i) {
      const Offsets picked = i < b.rank() ? looked_up(a.mode(i), offsets_of(b.mode(i))) : offsets_of(a.mode(i));
      EXPECT_EQ(offsets_of(r.layout.mode(i)), picked) << text(a, " o ", b);
    }
    return !r.refused;
  });
}

TEST(Laws, TileToShapeFillsTheShapeWithBlocks) {
  check_law([](Dice& dice) {
    const Tree a = dice.layout(2, 1, 3);
    const Index rows = a.mode(0).size().value;
    const Index cols = a.mode(1).size().value;
    const Offsets shape{rows * dice.between(1, 3), dice.between(1, 6)};
    const Answer r = answer<Op::tile_to_shape>(a, numbers(shape));
    const Offsets block = offsets_of(a);
    const Offsets starts = tiling(block, shape[0] * shape[1]);
    if (r.refused) {
      const bool dense = sorted(block) == first_integers(block.size());
      EXPECT_FALSE(dense && shape[1] % cols == 0) << text(a, " to ", numbers(shape));
      return false;
    }
    Offsets expected;
    for (Index j = 0; j < shape[1]; ++j) {
      for (Index i = 0; i < shape[0]; ++i) {
        expected.push_back(block[i % rows + j % cols * rows] + starts.at(i / rows + j / cols * (shape[0] / rows)));
      }
    }
    EXPECT_EQ(mode_sizes(r.layout), shape);
    EXPECT_EQ(offsets_of(r.layout), expected) << text(a, " to ", numbers(shape));
    return true;
  });
}

TEST(Laws, RecastCoversTheSameBytes) {
  check_law([](Dice& dice) {
    const Tree a = dice.layout(3, -4);
    const Index from = dice.between(1, 4);
    const Index to = dice.between(1, 4);
    const Answer r = answer<Op::recast>(a, numbers({from, to}));
    if (!r.refused) {
      EXPECT_EQ(bytes_of(r.layout, to), bytes_of(a, from)) << text(a, " from ", from, " to ", to);
      EXPECT_EQ(r.layout.rank(), a.rank());
      return true;
    }
    Tree scaled = a;  // the plain rule: scale the extents of stride 1, and every other stride
    for (int i = 0; i < a.count; ++i) {
      Index& number = a[i].stride.value == 1 ? scaled[i].extent.value : scaled[i].stride.value;
      number = ceil_div(number * from, to);
    }
    EXPECT_NE(bytes_of(scaled, to), bytes_of(a, from)) << text(a, " from ", from, " to ", to);
    return false;
  });
}

Offsets in_row_major_order(const Tree& layout) {
  Offsets all{0};
  for (int i = 0; i < layout.rank(); ++i) all = sums(offsets_of(layout.mode(i)), all);
  return all;
}

TEST(Laws, ReshapeKeepsTheRowMajorOrder) {
  check_law([](Dice& dice) {
    const Tree a = dice.layout(3, -3);
    const Offsets all = in_row_major_order(a);
    const Index cols = std::gcd(std::ssize(all), dice.between(1, 12));
    const Index rows = std::ssize(all) / cols;
    Tree only = numbers({rows, cols});
    only[0].stride.value = rows > 1 ? all[cols] : 0;
    only[1].stride.value = cols > 1 ? all[1] : 0;
    const Answer r = answer<Op::reshape>(a, numbers({rows, cols}));
    EXPECT_EQ(r.refused, in_row_major_order(only) != all) << text(a, " to ", rows, " by ", cols);
    EXPECT_TRUE(r.refused || (r.layout.count == 2 && in_row_major_order(r.layout) == all)) << text(a);
    return !r.refused;
  });
}

}  // namespace
}  // namespace tegel::test
