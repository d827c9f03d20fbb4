#include <gtest/gtest.h>

#include "layout/enumerated.hpp"

// Whichever numbers are static, an operation gives the same offsets, in the structure that its type was planned with.
namespace tegel::test {
namespace {

using algebra::Number;
using detail::text;

/// Marks some numbers as run-time inputs, and notes their values.
Tree partly_static(Tree layout, Dice& dice, Offsets& inputs) {
  const Index share = dice.between(0, 4);
  for (int i = 0; i < layout.count; ++i) {
    for (Number* number : {&layout[i].extent, &layout[i].stride}) {
      if (dice.between(1, 4) <= share) number->source = static_cast<int>(inputs.size());
      inputs.push_back(number->value);
    }
  }
  return layout;
}

Tree with_stand_ins(Tree layout) {
  for (int i = 0; i < layout.count; ++i) {
    for (Number* number : {&layout[i].extent, &layout[i].stride})
      number->value = number->is_fixed() ? number->value : 1;
  }
  return layout;
}

bool foretells(const Number& planned, const Number& found, const Offsets& inputs) {
  if (planned.source < 0) return !planned.is_fixed() || planned.value == found.value;
  return ceil_div(inputs.at(planned.source), planned.over) * planned.times == found.value;
}

template <Op Which>
void check_plans() {
  constexpr bool tiles = Which >= Op::compose && Which <= Op::flat_product;
  Dice dice(11);
  int compared = 0;
  for (int round = 0; round < law_rounds / 5; ++round) {
    Tree a = dice.layout(3, -1);
    if (dice.between(0, 30) == 0) a[0].extent.value = 0;
    Tree b = dice.layout(2);
    if (dice.between(0, 30) == 0) b[0].extent.value = 0;
    if (Which == Op::recast) b = numbers({dice.between(1, 4), dice.between(1, 4)});
    if (Which == Op::tile_to_shape) b = numbers({dice.between(0, 3) * 6, dice.between(1, 3) * 4});
    if (Which == Op::reshape) b = numbers({a.size().value / 2, 2});
    const bool by_mode = tiles && dice.between(0, 1) == 0;
    Offsets inputs;
    const Tree mixed_a = partly_static(a, dice, inputs);
    const Tree mixed_b = Which == Op::recast ? b : partly_static(b, dice, inputs);
    const Answer fixed = answer<Which>(a, b, by_mode);
    const Answer found = answer<Which>(mixed_a, mixed_b, by_mode);
    const Answer plan = answer<Which>(with_stand_ins(mixed_a), with_stand_ins(mixed_b), by_mode, {.planning = true});
    const auto call = [&] { return text("round ", round, ": ", a, " and ", b, by_mode ? " by mode" : ""); };

    // The compiler may refuse what only an empty operand would have let pass. Recasting keeps to the leaf that a type
    // marks as its fastest.
    const bool empty = a.size().value == 0 || b.size().value == 0;
    ASSERT_TRUE(empty || found.refused || !plan.refused) << call();
    ASSERT_TRUE(empty || Which == Op::recast || found.refused == fixed.refused) << call();
    if (found.refused || plan.refused) continue;
    if (Which == Op::recast) {
      ASSERT_EQ(bytes_of(found.layout, b[1].extent.value), bytes_of(a, b[0].extent.value)) << call();
    } else if (!fixed.refused) {
      ASSERT_EQ(offsets_of(found.layout), offsets_of(fixed.layout)) << call();
    }
    ASSERT_EQ(found.layout.count, plan.layout.count) << call();
    for (int i = 0; i < plan.layout.count; ++i) {
      const algebra::Leaf& planned = plan.layout[i];
      const algebra::Leaf& leaf = found.layout[i];
      ASSERT_TRUE(planned.opens == leaf.opens && planned.closes == leaf.closes) << call();
      ASSERT_TRUE(foretells(planned.extent, leaf.extent, inputs) && foretells(planned.stride, leaf.stride, inputs))
          << call();
    }
    ++compared;
  }
  EXPECT_GT(compared, law_rounds / 50);
}

TEST(Plans, Coalesce) { check_plans<Op::coalesce>(); }
TEST(Plans, Compose) { check_plans<Op::compose>(); }
TEST(Plans, Complement) { check_plans<Op::complement>(); }
TEST(Plans, RightInverse) { check_plans<Op::right_inverse>(); }
TEST(Plans, LeftInverse) { check_plans<Op::left_inverse>(); }
TEST(Plans, Recast) { check_plans<Op::recast>(); }
TEST(Plans, Reshape) { check_plans<Op::reshape>(); }
TEST(Plans, LogicalDivide) { check_plans<Op::logical_divide>(); }
TEST(Plans, ZippedDivide) { check_plans<Op::zipped_divide>(); }
TEST(Plans, LogicalProduct) { check_plans<Op::logical_product>(); }
TEST(Plans, BlockedProduct) { check_plans<Op::blocked_product>(); }
TEST(Plans, TileToShape) { check_plans<Op::tile_to_shape>(); }

}  // namespace
}  // namespace tegel::test
