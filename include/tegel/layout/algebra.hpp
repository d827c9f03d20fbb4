#pragma once

#include "tegel/layout/evaluate.hpp"

// The layout algebra. A result is exact, or the call is refused: by the compiler where static values show it, and
// otherwise by an ArgumentError. An index i unfolds with the first mode fastest; past a layout's size, its last leaf
// goes on. A tiler is a layout, an integer n for n:1, or `by_mode(...)`.
namespace TEGEL_NAMESPACE {

/// A tiler for each of the first modes of a layout: `by_mode(Const<64>{}, Const<32>{})`. Other modes stay as they are.
template <class... Tilers>
TEGEL_FN constexpr auto by_mode(const Tilers&... tilers) {
  static_assert(sizeof...(Tilers) > 0 && (!detail::algebra::is_by_mode<Tilers> && ...),
                "by_mode takes one or more layouts or integers");
  const auto modes = nest(detail::algebra::as_operand(tilers)...);
  return detail::algebra::ByMode<std::remove_const_t<decltype(modes)>>{modes};
}

/// The same from static sizes: `by_mode<64, 32>()`.
template <Index First, Index... Rest>
TEGEL_FN constexpr auto by_mode() {
  return by_mode(Const<First>{}, Const<Rest>{}...);
}

/// A flat layout R with R(i) == layout(i), in which neighbours are merged wherever the type shows that they can be.
template <detail::IsLayout L>
TEGEL_FN constexpr auto coalesce(const L& layout) {
  return detail::algebra::evaluate<detail::algebra::Op::coalesce>(layout, Const<1>{});
}

/// `coalesce`, less the leaves whose static stride is 0.
template <detail::IsLayout L>
TEGEL_FN constexpr auto drop_broadcast(const L& layout) {
  return detail::algebra::evaluate<detail::algebra::Op::drop_broadcast>(layout, Const<1>{});
}

/// The layout R, shaped like `inner`, with R(i) == layout(inner(i)).
template <detail::IsLayout L, class B>
TEGEL_FN constexpr auto compose(const L& layout, const B& inner) {
  return detail::algebra::evaluate<detail::algebra::Op::compose>(layout, inner);
}

/// The least layout R, with rising strides, such that layout(i) + R(j) is each offset below some M >= `size` once.
template <detail::IsLayout L, detail::Integer N>
TEGEL_FN constexpr auto complement(const L& layout, N size) {
  return detail::algebra::evaluate<detail::algebra::Op::complement>(layout, size);
}

/// A layout R with layout(R(i)) == i, as long as whole leaves of `layout` allow.
template <detail::IsLayout L>
TEGEL_FN constexpr auto right_inverse(const L& layout) {
  return detail::algebra::evaluate<detail::algebra::Op::right_inverse>(layout, Const<1>{});
}

/// A layout R with R(layout(i)) == i.
template <detail::IsLayout L>
TEGEL_FN constexpr auto left_inverse(const L& layout) {
  return detail::algebra::evaluate<detail::algebra::Op::left_inverse>(layout, Const<1>{});
}

/// (tile, rest): `layout` composed with the tiler and with its complement. By mode: ((tile, rest), (tile, rest), ...).
template <detail::IsLayout L, class B>
TEGEL_FN constexpr auto logical_divide(const L& layout, const B& tiler) {
  return detail::algebra::evaluate<detail::algebra::Op::logical_divide>(layout, tiler);
}

/// The same, arranged as ((tile, tile, ...), (rest, rest, ...)).
template <detail::IsLayout L, class B>
TEGEL_FN constexpr auto zipped_divide(const L& layout, const B& tiler) {
  return detail::algebra::evaluate<detail::algebra::Op::zipped_divide>(layout, tiler);
}

/// The same, arranged as ((tile, tile, ...), rest, rest, ...).
template <detail::IsLayout L, class B>
TEGEL_FN constexpr auto tiled_divide(const L& layout, const B& tiler) {
  return detail::algebra::evaluate<detail::algebra::Op::tiled_divide>(layout, tiler);
}

/// The same, arranged as (tile, tile, ..., rest, rest, ...).
template <detail::IsLayout L, class B>
TEGEL_FN constexpr auto flat_divide(const L& layout, const B& tiler) {
  return detail::algebra::evaluate<detail::algebra::Op::flat_divide>(layout, tiler);
}

/// (layout, copies): copy j of `layout` takes the free place number tiler(j). The next three arrange it as for
/// division.
template <detail::IsLayout L, class B>
TEGEL_FN constexpr auto logical_product(const L& layout, const B& tiler) {
  return detail::algebra::evaluate<detail::algebra::Op::logical_product>(layout, tiler);
}

template <detail::IsLayout L, class B>
TEGEL_FN constexpr auto zipped_product(const L& layout, const B& tiler) {
  return detail::algebra::evaluate<detail::algebra::Op::zipped_product>(layout, tiler);
}

template <detail::IsLayout L, class B>
TEGEL_FN constexpr auto tiled_product(const L& layout, const B& tiler) {
  return detail::algebra::evaluate<detail::algebra::Op::tiled_product>(layout, tiler);
}

template <detail::IsLayout L, class B>
TEGEL_FN constexpr auto flat_product(const L& layout, const B& tiler) {
  return detail::algebra::evaluate<detail::algebra::Op::flat_product>(layout, tiler);
}

/// The product in which each copy is a block: mode i is (mode i of `layout`, mode i of the copies).
template <detail::IsLayout L, detail::IsLayout B>
TEGEL_FN constexpr auto blocked_product(const L& layout, const B& places) {
  return detail::algebra::evaluate<detail::algebra::Op::blocked_product>(layout, places);
}

/// The product in which the copies interleave: mode i is (mode i of the copies, mode i of `layout`).
template <detail::IsLayout L, detail::IsLayout B>
TEGEL_FN constexpr auto raked_product(const L& layout, const B& places) {
  return detail::algebra::evaluate<detail::algebra::Op::raked_product>(layout, places);
}

/// The blocked product that has these extents, with the copies in column-major order. Blocks must fill it exactly.
template <detail::IsLayout L, detail::Integer... E>
TEGEL_FN constexpr auto tile_to_shape(const L& layout, E... extents) {
  return detail::algebra::evaluate<detail::algebra::Op::tile_to_shape>(layout, by_mode(extents...).modes);
}

/// The layout whose elements, `To` wide, cover exactly the memory that those of `layout`, `From` wide, do. The widths
/// may be in bytes or in bits.
template <Index From, Index To, detail::IsLayout L>
TEGEL_FN constexpr auto recast(const L& layout) {
  const auto inner = detail::algebra::evaluate_inside<detail::algebra::Op::recast>(layout, by_mode<From, To>().modes);
  if constexpr (detail::is_swizzled<L>) {
    using S = typename L::swizzle_type;
    constexpr int base = detail::algebra::recast_swizzle_base(S::base, From, To);
    static_assert(base >= 0,
                  "recast needs elements that the swizzle moves whole, of a width that differs by a power of two");
    using Moved = Swizzle<S::bits, (base < 0 ? 0 : base), S::shift>;
    using Inner = std::remove_const_t<decltype(inner)>;
    if constexpr (detail::is_constant<decltype(L::origin)>) {
      static_assert(decltype(L::origin)::value * From % To == 0,
                    "recast needs a layout that starts at a whole element");
      return Swizzled<Moved, Inner, Const<decltype(L::origin)::value * From / To>>(inner);
    } else {
      const Index start = layout.origin.value * From;
      detail::arch::demand(start % To == 0, "recast: the view starts at element ", layout.origin.value,
                           ", which is inside an element of the new width");
      return Swizzled<Moved, Inner, detail::Origin>(inner, detail::Origin{static_cast<int>(start / To)});
    }
  } else {
    return inner;
  }
}

}  // namespace TEGEL_NAMESPACE
