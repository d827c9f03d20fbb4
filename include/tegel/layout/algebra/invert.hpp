#pragma once

#include "tegel/layout/algebra/compose.hpp"

// The operations that go through a layout's leaves in the order of their strides.
namespace TEGEL_NAMESPACE::detail::algebra {

/// The positions of a layout's leaves, by rising stride.
template <int N>
struct StrideOrder {
  int position[N] = {};

  TEGEL_FN constexpr explicit StrideOrder(const Tree<N>& layout) {
    for (int i = 0; i < layout.count; ++i) {
      int at = i;
      for (; at > 0 && layout[position[at - 1]].stride.value > layout[i].stride.value; --at)
        position[at] = position[at - 1];
      position[at] = i;
    }
  }
};

/// Refuses a leaf of more than one element unless its stride is positive, and an empty one.
TEGEL_FN constexpr void demand_rising(const Leaf& leaf, Verdict& verdict) {
  if (leaf.extent.value == 0) verdict.refuse(Clash::empty, 0, leaf);
  if (leaf.extent.value > 1 && leaf.stride.value < 0) verdict.refuse(Clash::backwards, 0, leaf);
  if (leaf.extent.value > 1 && leaf.stride.value == 0) verdict.refuse(Clash::repeats, 0, leaf);
}

/// Ends an operation that found `leaves` by value: unless its operand was `fixed`, the type has room for `most`.
template <int N>
TEGEL_LARGE_FN constexpr Tree<N> settled(const Tree<N>& leaves, bool fixed, int most) {
  Tree<N> result = merged(leaves, !fixed);
  result.overfull = leaves.overfull;
  if (!fixed) result.blur(0, most);
  result.gather();
  return result;
}

/// The least rising layout R such that layout(i) + R(j) is each offset from 0 to some M >= `size` exactly once.
/// With `may_repeat`, leaves of stride 0 are passed over.
template <int N>
TEGEL_LARGE_FN constexpr Tree<N> complement(const Tree<N>& layout, const Number& size, Verdict& verdict,
                                            bool may_repeat = false) {
  const bool fixed = layout.is_fixed();
  Tree<N> gaps;
  Index covered = 1;
  if (verdict.knows(fixed)) {
    const StrideOrder<N> order(layout);
    for (int i = 0, before = 0; i < layout.count; ++i) {
      const Leaf& leaf = layout[order.position[i]];
      if (leaf.extent.value == 1 || (may_repeat && leaf.stride.value == 0 && leaf.extent.value > 0)) continue;
      demand_rising(leaf, verdict);
      if (leaf.stride.value % covered != 0) verdict.refuse(Clash::interleaved, 0, leaf, layout[before]);
      if (verdict.is_refused()) break;
      if (leaf.stride.value > covered) gaps.push(fixed_leaf(leaf.stride.value / covered, covered));
      covered = leaf.extent.value * leaf.stride.value;
      before = order.position[i];
    }
  }
  gaps.push(Leaf{quotient(size, Number{covered}), Number{covered}});
  const bool starts_dense = layout.count == 1 && layout[0].stride.is_fixed_at(1);
  return settled(gaps, fixed, starts_dense ? 1 : layout.count + 1);
}

/// A layout R with layout(R(i)) == i: the longest that is made of whole leaves of `layout`.
template <int N>
TEGEL_LARGE_FN constexpr Tree<N> right_inverse(const Tree<N>& layout, const Verdict& verdict) {
  Tree<N> chain;
  if (verdict.knows(layout.is_fixed()) && layout.size().value == 0) {
    chain.push(fixed_leaf(0, 0));
  } else if (verdict.knows(layout.is_fixed())) {
    const Tree<N> indices = packed(layout);
    const StrideOrder<N> order(layout);
    Index ends[N] = {};  // for each leaf that continues a chain from stride 1, where it ends
    Index longest = 1;
    for (int i = 0; i < layout.count; ++i) {
      const Leaf& leaf = layout[order.position[i]];
      bool continues = leaf.stride.value == 1;
      for (int j = 0; j < layout.count; ++j) continues = continues || (ends[j] != 0 && ends[j] == leaf.stride.value);
      if (!continues || leaf.extent.value == 1) continue;
      ends[order.position[i]] = leaf.extent.value * leaf.stride.value;
      longest = ends[order.position[i]] > longest ? ends[order.position[i]] : longest;
    }
    Tree<N> backwards;
    for (int i = layout.count - 1; i >= 0; --i) {
      const int at = order.position[i];
      if (ends[at] != longest) continue;
      backwards.push(fixed_leaf(layout[at].extent.value, indices[at].stride.value));
      longest = layout[at].stride.value;
    }
    for (int i = backwards.count - 1; i >= 0; --i) chain.push(backwards[i]);
  }
  return settled(chain, layout.is_fixed(), layout.count);
}

/// A layout R with R(layout(i)) == i. What it gives for an offset that `layout` does not reach means nothing.
template <int N>
TEGEL_LARGE_FN constexpr Tree<N> left_inverse(const Tree<N>& layout, Verdict& verdict) {
  Tree<N> digits;
  if (verdict.knows(layout.is_fixed()) && layout.size().value == 0) {
    digits.push(fixed_leaf(0, 0));
  } else if (verdict.knows(layout.is_fixed())) {
    Tree<N> leaves = merged(layout, true);
    for (int i = 0; i < leaves.count; ++i) leaves[i] = fixed_leaf(leaves[i].extent.value, leaves[i].stride.value);
    const Tree<N> indices = packed(leaves);
    const StrideOrder<N> order(leaves);
    Index weight = 1;  // of the digit being built
    Leaf digit;
    int suspect = 0;  // the first leaf, by stride, that does not simply start a new digit
    for (int i = 0; i < leaves.count; ++i) {
      const Leaf& leaf = leaves[order.position[i]];
      demand_rising(leaf, verdict);
      if (verdict.is_refused()) return layout;
      const Index base = leaf.stride.value / weight;
      if (suspect == 0 && (leaf.stride.value % weight != 0 || base < digit.extent.value)) suspect = i;
      digits.push(fixed_leaf(base, digit.stride.value));
      weight *= base;
      digit = indices[order.position[i]];
    }
    digits.push(fixed_leaf(digit.extent.value, digit.stride.value));
    if (suspect != 0) {
      Verdict trial;
      const Tree<N> round_trip = coalesce(compose(digits, leaves, trial));
      if (trial.is_refused() || round_trip.count != 1 || round_trip[0].stride.value != 1) {
        verdict.refuse(Clash::tangled, 0, leaves[order.position[suspect - 1]], leaves[order.position[suspect]]);
      }
    }
  }
  return settled(digits, layout.is_fixed(), layout.count + 1);
}

}  // namespace TEGEL_NAMESPACE::detail::algebra
