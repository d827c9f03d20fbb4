#pragma once

#include "tegel/layout/algebra/verdict.hpp"

// The same memory, counted in elements of another width. The nesting stays as it is.
namespace TEGEL_NAMESPACE::detail::algebra {

/// The leaf that a type marks as the one along which elements are neighbours, or -1: one whose stride is fixed at 1.
/// Of several, the last of one element comes first if `prefer_single`, and otherwise the last of more.
template <int N>
TEGEL_FN constexpr int marked_unit_leaf(const Tree<N>& layout, bool prefer_single) {
  int found = -1;
  for (int i = 0; i < layout.count; ++i) {
    if (!layout[i].stride.is_fixed_at(1)) continue;
    const bool preferred = layout[i].extent.is_fixed_at(1) == prefer_single;
    if (preferred || (prefer_single && (found < 0 || !layout[found].extent.is_fixed_at(1)))) found = i;
  }
  return found;
}

template <int N>
TEGEL_FN constexpr void forget_values(Tree<N>& layout) {
  for (int i = 0; i < layout.count; ++i) layout[i].extent.source = layout[i].stride.source = Number::opaque;
}

/// Each element becomes `parts`, along a leaf of stride 1, or failing that along one of one element. Parts that
/// are to be joined again need the long leaf of stride 1; otherwise a short one is the inner.
template <int N>
TEGEL_LARGE_FN constexpr Tree<N> split_elements(const Tree<N>& layout, Index parts, bool to_join, Verdict& verdict) {
  int unit = marked_unit_leaf(layout, !to_join);
  const bool typed = unit >= 0 || layout.is_fixed();
  if (unit < 0 && verdict.knows(typed)) {
    for (int i = 0, best = 0; i < layout.count; ++i) {
      const bool single = layout[i].extent.value <= 1;
      const int score = layout[i].stride.value == 1 ? (single != to_join ? 3 : 2) : (single ? 1 : 0);
      if (score == 0 || score < best) continue;
      unit = i;
      best = score;
    }
    if (unit < 0) verdict.refuse(Clash::no_unit_stride, parts, layout[layout.count - 1]);
  }
  Tree<N> result = layout;
  for (int i = 0; i < layout.count; ++i) {
    if (i == unit) result[i].extent = product(layout[i].extent, Number{parts});
    result[i].stride = i == unit ? Number{1} : product(layout[i].stride, Number{parts});
  }
  if (!typed) forget_values(result);
  return result;
}

/// Each `parts` neighbours become one element. They may span several leaves, unless the type marks one of a run-time
/// extent.
template <int N>
TEGEL_LARGE_FN constexpr Tree<N> join_elements(const Tree<N>& layout, Index parts, Verdict& verdict) {
  const int marked = marked_unit_leaf(layout, false);
  const bool one_leaf = marked >= 0 && !layout.is_fixed() &&
                        (!layout[marked].extent.is_fixed() || layout[marked].extent.value % parts == 0);
  const bool typed = one_leaf || layout.is_fixed();
  const bool checks = layout.size().value != 0;
  Tree<N> result = layout;
  bool joined[N] = {};
  if (one_leaf) {
    const Leaf& leaf = layout[marked];
    if (!verdict.planning && checks && leaf.extent.value % parts != 0)
      verdict.refuse(Clash::partial_element, parts, leaf);
    result[marked].extent = quotient(leaf.extent, Number{parts});
    joined[marked] = true;
  }
  for (Index run = 1, last = layout.count - 1; !one_leaf && run < parts && checks && verdict.knows(typed);) {
    int next = -1;
    for (int i = 0; i < layout.count; ++i) {
      if (layout[i].stride.value == run && layout[i].extent.value > 1) next = i;
    }
    if (next < 0) {
      verdict.refuse(run == 1 ? Clash::no_unit_stride : Clash::partial_element, parts, layout[static_cast<int>(last)]);
      break;
    }
    const Index extent = layout[next].extent.value;
    const Index taken = extent < parts / run ? extent : parts / run;
    if (extent % taken != 0 || parts / run % taken != 0) verdict.refuse(Clash::partial_element, parts, layout[next]);
    if (verdict.is_refused()) break;
    result[next].extent = Number{extent / taken};
    result[next].stride = Number{1};
    joined[next] = true;
    run *= taken;
    last = next;
  }
  for (int i = 0; i < layout.count; ++i) {
    const Leaf& leaf = layout[i];
    if (joined[i]) continue;
    if (checks && verdict.knows(typed && leaf.is_fixed()) && leaf.extent.value > 1 && leaf.stride.value % parts != 0) {
      verdict.refuse(Clash::between_elements, parts, leaf);
    }
    result[i].stride = quotient(leaf.stride, Number{parts});
  }
  if (!typed) forget_values(result);
  return result;
}

/// The layout whose elements of width `to` cover exactly the memory that those of `layout`, of width `from`, do.
template <int N>
TEGEL_FN constexpr Tree<N> recast(Tree<N> layout, Index from, Index to, Verdict& verdict) {
  if (from <= 0 || to <= 0) verdict.refuse(Clash::bad_width, from <= 0 ? from : to);
  if (verdict.is_refused()) return layout;
  const Index common = common_divisor(from, to);
  if (from > common) layout = split_elements(layout, from / common, to > common, verdict);
  if (to > common && verdict.admits(layout)) layout = join_elements(layout, to / common, verdict);
  return layout;
}

/// The base of a swizzle that moves the same memory in elements of the new width; negative if there is none.
TEGEL_FN constexpr int recast_swizzle_base(int base, Index from, Index to) {
  for (; from > to && from % 2 == 0; from /= 2) ++base;
  for (; to > from && to % 2 == 0; to /= 2) --base;
  return from == to ? base : -1;
}

}  // namespace TEGEL_NAMESPACE::detail::algebra
