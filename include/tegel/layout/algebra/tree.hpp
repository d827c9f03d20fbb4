#pragma once

#include "tegel/layout/addressable.hpp"

// A nested layout as a value: the form on which the algebra works, at compile time, at run time and in `tegel layout`.
namespace TEGEL_NAMESPACE::detail::algebra {

/// The most leaves that an operand or a result can have.
inline constexpr int max_leaves = 32;

TEGEL_FN constexpr Index magnitude(Index a) { return a < 0 ? -a : a; }

/// a * b, held at plus or minus 2^60: so far beyond any valid offset that adding one cannot bring it back.
TEGEL_LARGE_FN constexpr Index saturated_product(Index a, Index b) {
  constexpr Index most = Index{1} << 60;
  if ((magnitude(a) | magnitude(b)) >> 30 == 0 || b == 0 || magnitude(a) <= most / magnitude(b)) return a * b;
  return (a < 0) == (b < 0) ? most : -most;
}

TEGEL_LARGE_FN constexpr Index common_divisor(Index a, Index b) {
  while (b != 0) {
    const Index rest = a % b;
    a = b;
    b = rest;
  }
  return magnitude(a);
}

/// An extent or a stride, with what a type can know of it. The structure of a result depends only on numbers that are
/// fixed. So one run at compile time, with stand-ins for the others, finds the type of the result at run time.
struct Number {
  static constexpr int constant = -1;
  static constexpr int opaque = -2;

  Index value;
  /// `constant`, `opaque`, or the position of a run-time input x such that value == ceil_div(x, over) * times.
  int source;
  int over;
  int times;

  // Not an aggregate, nor is Leaf: nvcc crashes on constants that are built from partly initialised ones.
  TEGEL_FN constexpr explicit Number(Index number, int from = constant, int divisor = 1, int factor = 1)
      : value(number), source(from), over(divisor), times(factor) {}

  TEGEL_FN constexpr bool is_fixed() const { return source == constant; }
  TEGEL_FN constexpr bool is_fixed_at(Index wanted) const { return is_fixed() && value == wanted; }
};

TEGEL_LARGE_FN constexpr Number product(const Number& a, const Number& b) {
  const Number& factor = a.is_fixed() ? a : b;
  const Number& other = a.is_fixed() ? b : a;
  const Index value = saturated_product(a.value, b.value);
  if (other.is_fixed() || factor.is_fixed_at(0)) return Number{value};
  const Index times = saturated_product(other.times, factor.value);
  if (!factor.is_fixed() || magnitude(times) > INT32_MAX) return Number{value, Number::opaque};
  return Number{value, other.source, other.over, static_cast<int>(times)};
}

/// a / b rounded up, for b > 0.
TEGEL_LARGE_FN constexpr Number quotient(const Number& a, const Number& b) {
  const Index value = b.value > 0 ? ceil_div(a.value, b.value) : 0;
  if (!b.is_fixed() || b.value <= 0) return Number{value, Number::opaque};
  if (a.is_fixed()) return Number{value};
  if (a.times % b.value == 0) return Number{value, a.source, a.over, static_cast<int>(a.times / b.value)};
  const Index over = saturated_product(a.over, b.value);
  if (a.times != 1 || over > INT32_MAX) return Number{value, Number::opaque};
  return Number{value, a.source, static_cast<int>(over)};
}

/// An axis, with the parentheses that open before it and close after it.
struct Leaf {
  Number extent;
  Number stride;
  int opens = 0;
  int closes = 0;

  TEGEL_FN constexpr Leaf() : extent(1), stride(0) {}
  TEGEL_FN constexpr explicit Leaf(const Number& count, const Number& step = Number(0)) : extent(count), stride(step) {}

  TEGEL_FN constexpr bool is_fixed() const { return extent.is_fixed() && stride.is_fixed(); }
};

TEGEL_FN constexpr Leaf fixed_leaf(Index extent, Index stride) { return Leaf{Number{extent}, Number{stride}}; }

/// Up to N leaves in the order in which they are written. A layout is one bare leaf, or one pair of parentheses around
/// its modes. While it is being built, a tree may also hold several modes side by side.
template <int N>
struct Tree {
  Leaf leaves[N]{};
  int count = 0;
  /// Whether leaves were lost for want of room.
  bool overfull = false;

  TEGEL_FN constexpr Leaf& operator[](int i) { return leaves[i]; }
  TEGEL_FN constexpr const Leaf& operator[](int i) const { return leaves[i]; }

  TEGEL_FN constexpr void push(const Leaf& leaf) {
    overfull = overfull || count == N;
    if (count < N) leaves[count++] = leaf;
  }

  TEGEL_LARGE_FN constexpr void append(const Tree& other) {
    overfull = overfull || other.overfull;
    for (int i = 0; i < other.count; ++i) push(other[i]);
  }

  /// Appends the modes of a layout, side by side.
  TEGEL_LARGE_FN constexpr void append_modes(const Tree& layout) {
    const int first = count;
    append(layout);
    if (overfull || layout.is_bare()) return;
    --leaves[first].opens;
    --leaves[count - 1].closes;
  }

  /// Puts parentheses around the leaves from `first` on.
  TEGEL_FN constexpr void enclose(int first = 0) {
    if (first >= count) return;
    ++leaves[first].opens;
    ++leaves[count - 1].closes;
  }

  /// Makes one mode of the bare leaves from `first` on: 1:0 if there are none, and a bare leaf if there is one.
  TEGEL_FN constexpr void gather(int first = 0) {
    if (first == count) push(Leaf{});
    if (count - first > 1) enclose(first);
  }

  /// Makes the bare leaves from `first` on `wanted` run-time leaves. The filling goes in front, because the last leaf
  /// says how a layout goes on past its end.
  TEGEL_LARGE_FN constexpr void blur(int first, int wanted) {
    const int missing = first + wanted - count;
    for (int i = 0; i < missing; ++i) push(Leaf{});
    for (int i = count - 1; i >= first && missing > 0; --i)
      leaves[i] = i - missing >= first ? leaves[i - missing] : Leaf{};
    for (int i = first; i < count; ++i) leaves[i].extent.source = leaves[i].stride.source = Number::opaque;
  }

  TEGEL_FN constexpr bool is_bare() const { return leaves[0].opens == 0; }

  /// The first leaf of a mode; `count` past the last mode.
  TEGEL_LARGE_FN constexpr int start_of(int mode) const {
    int leaf = 0;
    for (int level = 0; leaf < count && mode > 0; ++leaf) {
      level += leaves[leaf].opens - leaves[leaf].closes;
      if (level <= 1) --mode;
    }
    return leaf;
  }

  TEGEL_LARGE_FN constexpr int rank() const {
    int modes = 0;
    while (start_of(modes) < count) ++modes;
    return modes;
  }

  /// Mode number `position`; 1:0 past the last.
  TEGEL_LARGE_FN constexpr Tree mode(int position) const {
    const int first = start_of(position);
    const int end = start_of(position + 1);
    Tree part;
    part.overfull = overfull;
    for (int i = first; i < end; ++i) part.push(leaves[i]);
    if (first == end) {
      part.push(Leaf{});
    } else if (!is_bare()) {
      if (first == 0) --part[0].opens;
      if (end == count) --part[part.count - 1].closes;
    }
    return part;
  }

  TEGEL_FN constexpr bool is_fixed() const {
    bool fixed = true;
    for (int i = 0; i < count; ++i) fixed = fixed && leaves[i].is_fixed();
    return fixed;
  }

  TEGEL_LARGE_FN constexpr Number size() const {
    Number total{1};
    for (int i = 0; i < count; ++i) total = product(total, leaves[i].extent);
    return total;
  }

  /// The farthest offset in the direction of `sign`, of a layout that is addressable and not empty.
  TEGEL_LARGE_FN constexpr Index reach(Index sign) const {
    Index far = 0;
    for (int i = 0; i < count; ++i) {
      if (leaves[i].stride.value * sign > 0) far += (leaves[i].extent.value - 1) * leaves[i].stride.value;
    }
    return far;
  }

  /// One more than the greatest offset.
  TEGEL_FN constexpr Number cosize() const {
    return Number{size().value == 0 ? 0 : reach(1) + 1, is_fixed() ? Number::constant : Number::opaque};
  }

  /// The offset of element number `index`. The first leaf varies fastest, and the last has no end.
  TEGEL_LARGE_FN constexpr Index offset(Index index) const {
    Index sum = 0;
    for (int i = 0; i + 1 < count; ++i) {
      sum += index % leaves[i].extent.value * leaves[i].stride.value;
      index /= leaves[i].extent.value;
    }
    return sum + saturated_product(index, leaves[count - 1].stride.value);
  }

  TEGEL_LARGE_FN constexpr bool is_addressable() const {
    Index shape[N] = {};
    Index strides[N] = {};
    for (int i = 0; i < count; ++i) {
      shape[i] = leaves[i].extent.value;
      strides[i] = leaves[i].stride.value;
      if (strides[i] < -max_elements || strides[i] > max_elements) return false;
    }
    return detail::is_addressable(shape, strides, count);
  }
};

/// The layout whose two modes are these.
template <int N>
TEGEL_LARGE_FN constexpr Tree<N> pair_of(Tree<N> first, const Tree<N>& second) {
  first.append(second);
  first.enclose();
  return first;
}

/// Gives a shape the strides that leave no gaps.
template <int N>
TEGEL_LARGE_FN constexpr Tree<N> packed(Tree<N> shape, bool last_fastest = false) {
  Number step{1};
  for (int i = 0; i < shape.count; ++i) {
    Leaf& leaf = shape[last_fastest ? shape.count - 1 - i : i];
    leaf.stride = step;
    step = product(step, leaf.extent);
  }
  return shape;
}

}  // namespace TEGEL_NAMESPACE::detail::algebra
