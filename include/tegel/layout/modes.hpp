#pragma once

#include <iosfwd>

#include "tegel/layout/evaluate.hpp"

// Taking layouts apart, rearranging their modes, and going between indices, coordinates and offsets.
namespace TEGEL_NAMESPACE {
namespace detail {

template <Index Rank, Index... Order>
TEGEL_FN constexpr bool is_permutation() {
  for (Index axis = 0; axis < Rank; ++axis) {
    if ((0 + ... + (Order == axis ? 1 : 0)) != 1) return false;
  }
  return sizeof...(Order) == Rank;
}

/// The modes of `layout` from First on, as a layout.
template <Index First, class L, Index... I>
TEGEL_FN constexpr auto modes_from([[maybe_unused]] const L& layout, std::integer_sequence<Index, I...>) {
  return layout_of_modes(layout.mode(Const<First + I>{})...);
}

/// Mode I of the result of `group_modes<First, End>`.
template <Index First, Index End, Index I, class L>
TEGEL_FN constexpr auto grouped_mode(const L& layout) {
  if constexpr (I == First) {
    return as_mode(modes_from<First>(layout, std::make_integer_sequence<Index, End - First>{}));
  } else {
    return layout.mode(Const<(I < First ? I : I + End - First - 1)>{});
  }
}

/// Whether each stride of a flat layout is positive, and beyond the offsets that the smaller strides reach.
template <int N>
TEGEL_FN constexpr bool has_separate_axes(const Coord<N>& shape, const Coord<N>& strides) {
  for (int i = 0; i < N; ++i) {
    Index below = 0;
    for (int j = 0; j < N; ++j) below += j != i && strides[j] <= strides[i] ? (shape[j] - 1) * strides[j] : 0;
    if (shape[i] > 1 && (strides[i] <= 0 || strides[i] <= below)) return false;
  }
  return true;
}

/// The coordinate at `offset` in such a layout, found from the greatest stride down. Leaves what remains in `offset`.
template <int N, class Unsigned>
TEGEL_FN constexpr Coord<N> digits_at(const Coord<N>& shape, const Coord<N>& strides, Unsigned& offset) {
  Coord<N> digits;
  unroll<N>([&](auto round) {
    unroll<N>([&](auto i) {
      Index greater = 0;
      unroll<N>([&](auto j) { greater += shape[j] > 1 && strides[j] > strides[i] ? 1 : 0; });
      if (shape[i] <= 1 || greater != round) return;
      digits[i] = static_cast<Index>(offset / static_cast<Unsigned>(strides[i]));
      offset %= static_cast<Unsigned>(strides[i]);
    });
  });
  return digits;
}

/// Spells a layout by out.add(text) and out.add_number(value). The texts depend only on its type.
template <class L, class Out>
TEGEL_FN constexpr void spell_layout(const L& layout, Out& out) {
  if constexpr (is_swizzled<L>) {
    using S = typename L::swizzle_type;
    algebra::spell_swizzle(S::bits, S::base, S::shift, layout.origin.value, out);
  }
  auto tree = algebra::tree_of<(L::Leaves::rank > 0 ? L::Leaves::rank : 1)>(layout);
  if (L::rank == 1 && !L::is_nested) tree[0].opens = tree[0].closes = 0;
  algebra::spell(tree, out);
}

}  // namespace detail

/// One more than the greatest offset: the elements that a buffer needs, if no stride is negative.
template <detail::IsLayout L>
TEGEL_FN constexpr Index cosize(const L& layout) {
  return layout.max_offset() + 1;
}

/// Mode I, as a layout. With more positions, a mode of that mode.
template <Index I, Index... Deeper, detail::IsLayout L>
TEGEL_FN constexpr auto mode_of(const L& layout) {
  static_assert(!detail::is_swizzled<L>, "a swizzle mixes the modes, so none is a layout by itself; slice a tensor");
  if constexpr (sizeof...(Deeper) == 0) {
    return detail::as_layout(layout.mode(Const<I>{}));
  } else {
    return mode_of<Deeper...>(mode_of<I>(layout));
  }
}

/// The flat layout with an axis for each leaf.
template <detail::IsLayout L>
TEGEL_FN constexpr auto flatten(const L& layout) {
  return detail::flattened(layout);
}

/// The layout in which the modes from First up to, but without, End have become one.
template <Index First, Index End, detail::IsLayout L>
TEGEL_FN constexpr auto group_modes(const L& layout) {
  static_assert(0 <= First && First < End && End <= L::rank, "group_modes needs 0 <= First < End <= rank");
  return detail::with_indices<L::rank - (End - First) + 1>([&]<Index... I>(Const<I>...) {
    return detail::within_swizzle_of(layout, detail::layout_of_modes(detail::grouped_mode<First, End, I>(layout)...));
  });
}

/// The layout whose mode i is mode Order[i] of `layout`.
template <Index... Order, detail::IsLayout L>
TEGEL_FN constexpr auto permute(const L& layout) {
  static_assert(detail::is_permutation<L::rank, Order...>(), "permute needs each axis exactly once");
  return detail::within_swizzle_of(layout, detail::layout_of_modes(layout.mode(Const<Order>{})...));
}

/// The coordinate of element number `index`, with the first mode fastest.
template <detail::IsLayout L>
TEGEL_FN constexpr Coord<L::rank> to_coordinate(const L& layout, Index index) {
  detail::arch::demand(0 <= index && index < layout.size(), "there is no element ", index, " in the shape ",
                       layout.shape());
  Coord<L::rank> coordinate = layout.shape();
  unroll<L::rank>([&](auto i) {
    const Index extent = coordinate[i];
    coordinate[i] = index % extent;
    index /= extent;
  });
  return coordinate;
}

/// The number of the element at a coordinate, with the first mode fastest.
template <detail::IsLayout L>
TEGEL_FN constexpr Index to_index(const L& layout, const Coord<L::rank>& coordinate) {
  const Coord<L::rank> shape = layout.shape();
  Index index = 0;
  for (int i = L::rank - 1; i >= 0; --i) {
    detail::arch::demand(0 <= coordinate[i] && coordinate[i] < shape[i], "the coordinate ", coordinate,
                         " is outside the shape ", shape);
    index = index * shape[i] + coordinate[i];
  }
  return index;
}

#ifdef TEGEL_HAS_HOST
/// "(4,(2,3)):(1,(4,8))", as `tegel layout` reads it. A swizzled layout is "Sw<3,3,3> o 0 o (8,64):(64,1)".
template <detail::IsLayout L>
std::string to_string(const L& layout) {
  detail::algebra::Spelling out;
  detail::spell_layout(layout, out);
  return out.text;
}

template <class Traits, detail::IsLayout L>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const L& layout) {
  return out << to_string(layout);
}
#endif

/// The coordinate whose offset is `offset`. Refused where there is none, or where the layout's leaves overlap or
/// interleave, so that there might be several.
template <detail::IsLayout L, detail::Integer I>
TEGEL_FN constexpr Coord<L::rank> coordinate_at(const L& layout, I offset) {
  using Leaves = typename L::Leaves;
  using Offset = detail::OffsetOf<Leaves, I>;
  auto plain = static_cast<Offset>(offset);
  if constexpr (detail::is_swizzled<L>)
    plain = typename L::swizzle_type{}(plain) - static_cast<Offset>(layout.origin.value);
  const Coord<Leaves::rank> shape = layout.leaves().shape();
  const Coord<Leaves::rank> strides = layout.leaves().strides();
  detail::arch::demand(detail::has_separate_axes(shape, strides), "the modes of ", layout,
                       " repeat, overlap, interleave or run backwards, so an offset does not name one coordinate");
  auto rest = static_cast<std::make_unsigned_t<Offset>>(plain);
  const Coord<Leaves::rank> digits = detail::digits_at(shape, strides, rest);
  Coord<L::rank> coordinate;
  bool inside = plain >= 0 && rest == 0;
  unroll<Leaves::rank>([&](auto i) { inside = inside && digits[i] < shape[i]; });
  detail::arch::demand(inside, "no coordinate of ", layout, " has the offset ", static_cast<Index>(offset));
  unroll<L::rank>([&]<Index M>(Const<M>) {
    constexpr Index end = L::first_leaf(M + 1);
    unroll<end - L::first_leaf(M)>(
        [&](auto i) { coordinate[M] = coordinate[M] * shape[end - 1 - i] + digits[end - 1 - i]; });
  });
  return coordinate;
}

}  // namespace TEGEL_NAMESPACE
