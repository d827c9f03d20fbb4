#pragma once

#include "tegel/layout/algebra/tree.hpp"

// Why an operation is refused. In each text, First, Second and Third stand for modes and Count for a number: a run-time
// error has their values in place, and a compiler prints them as the template arguments of those names.
// clang-format off
#define TEGEL_LAYOUT_CLASHES(X) \
  X(uneven, "the inner mode First crosses the end of the outer mode Second unevenly, so its offsets form no layout") \
  X(carry, "the inner modes First and Second together run past the end of the outer mode Third, so their offsets form no layout") \
  X(undecided, "the inner mode First runs past the end of the outer mode Second, and Count trials did not show whether the offsets form a layout") \
  X(before_start, "the inner mode First has a negative stride, and leads to before the start of the outer mode Second") \
  X(past_end, "the mode First reaches past the end of the mode Second, which with those before it has Count elements; tile takes tensors that tiles do not fill") \
  X(from_nothing, "the outer mode First is empty, but the inner layout is not") \
  X(empty, "the mode First is empty, so no copies of it cover anything") \
  X(backwards, "the mode First has a negative stride, but this needs strides of 0 or more") \
  X(repeats, "the mode First repeats an offset; drop_broadcast removes such modes") \
  X(interleaved, "the stride of the mode First is no multiple of where the mode Second ends, so nothing fills the gaps exactly once") \
  X(tangled, "the modes First and Second overlap or interleave, so no inverse was found") \
  X(too_many_modes, "the second operand has a mode First, but the first has only Count modes") \
  X(small_shape, "the block has a mode First, but the shape has only Count modes") \
  X(partial_block, "the block has Count elements along the mode that starts with First, which does not divide the extent of Second") \
  X(no_unit_stride, "an element must be split into or made of Count neighbours, but no mode beside First continues with the stride that this needs") \
  X(partial_element, "the mode First does not hold whole elements, each made of Count neighbours") \
  X(between_elements, "the stride of the mode First is no multiple of Count, so it leads into the middle of an element") \
  X(bad_width, "an element's width must be positive, but is Count") \
  X(other_size, "the new shape, which starts with the mode First, does not have the Count elements of the old one") \
  X(no_single_stride, "the new axis First crosses the end of the mode Second, so no single stride describes it; compose gives a nested view") \
  X(too_many_leaves, "the result needs more than Count leaves, the most that are allowed") \
  X(too_large, "an extent is negative, or a size, stride or offset is beyond 2^56, at the mode First")
// clang-format on

namespace TEGEL_NAMESPACE::detail::algebra {

#define TEGEL_CLASH_NAME(name, text) name,
enum class Clash { none, TEGEL_LAYOUT_CLASHES(TEGEL_CLASH_NAME) };
#undef TEGEL_CLASH_NAME

/// How an operation is to be run, and how it went. After a refusal it still returns, but its result means nothing.
struct Verdict {
  /// Whether the numbers that are not fixed are only stand-ins.
  bool planning = false;
  /// Whether to refuse a result that goes on past the end of the first operand, as a view of memory must.
  bool confined = false;

  /// Whether the result does go on past it.
  bool extended = false;
  Clash clash = Clash::none;
  Index count = 0;
  Leaf modes[3] = {Leaf{}, Leaf{}, Leaf{}};

  TEGEL_FN constexpr bool is_refused() const { return clash != Clash::none; }

  /// Whether numbers, all `fixed` or not, have their true values.
  TEGEL_FN constexpr bool knows(bool fixed) const { return fixed || !planning; }

  /// Only the first refusal is kept.
  TEGEL_LARGE_FN constexpr void refuse(Clash why, Index number, const Leaf& first = Leaf{}, const Leaf& second = Leaf{},
                                       const Leaf& third = Leaf{}) {
    if (is_refused()) return;
    clash = why;
    count = number;
    modes[0] = first;
    modes[1] = second;
    modes[2] = third;
  }

  /// Refuses a layout beyond the limits. Returns whether work can go on.
  template <int N>
  TEGEL_LARGE_FN constexpr bool admits(const Tree<N>& layout) {
    if (layout.overfull) refuse(Clash::too_many_leaves, N);
    if (is_refused() || layout.is_addressable()) return !is_refused();
    Tree<N> start;
    while (start.is_addressable()) start.push(layout[start.count]);
    refuse(Clash::too_large, 0, start[start.count - 1]);
    return false;
  }
};

}  // namespace TEGEL_NAMESPACE::detail::algebra
