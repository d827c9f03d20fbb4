#pragma once

#include "tegel/arch/place.hpp"
#include "tegel/layout/modes.hpp"
#include "tegel/tensor/subview.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// The axis of tile number `index`, `Size` long. It has an edge unless the type shows that tiles fit exactly.
template <Index Size, Index E, Index S>
TEGEL_FN constexpr auto tile_axis(const Axis<E, S>& axis, Index index) {
  static_assert(Size > 0, "a tile's size must be positive");
  if constexpr (E >= 0 && E % Size == 0) {
    arch::demand(0 <= index && index < E / Size, "there is no tile ", index, ": an extent of ", E, " has ", E / Size,
                 " tiles of ", Size);
    return Axis<Size, S>({}, axis.stride);
  } else {
    const Index rest = index < 0 ? 0 : axis.extent - index * Size;
    const Index most = rest < Size ? rest : Size;
    return Axis<up_to<Size>, S>(most < 0 ? 0 : most, axis.stride);
  }
}

/// A nested mode has no edge: tiles must divide it exactly, and all be alike.
template <Index Size, IsLayout Mode>
TEGEL_FN constexpr auto tile_axis(const Mode& mode, Index index) {
  const auto cut = algebra::evaluate<algebra::Op::logical_divide, true>(mode, Const<Size>{});
  arch::demand(0 <= index && index < cut.extent(1), "there is no tile ", index, ": the nested mode ", mode, " has ",
               cut.extent(1), " tiles of ", Size);
  return cut.mode(Const<0>{});
}

template <Index... Size, class View, Index... A>
TEGEL_FN constexpr auto tile_at(const View& t, const Coord<View::rank>& at, std::integer_sequence<Index, A...>) {
  return subview<weakest(alignment_after<View>(A, Size)...)>(
      t, (... + offset_along<A>(t.layout(), at[A] * Size)),
      layout_of_modes(tile_axis<Size>(t.layout().mode(Const<A>{}), at[A])...));
}

}  // namespace detail

/// Tile number (index...) when `source` is cut into tiles of `Size...` elements. A tile that crosses the edge has a
/// smaller extent, and one beyond it is empty; `capacity(axis)` is always its Size. Along a static axis that tiles fill
/// exactly there is no edge, and the index must be that of a tile.
template <Index... Size, Viewable V, detail::Integer... I>
TEGEL_FN constexpr auto tile(V&& source, I... index) {
  using View = detail::ViewOf<V>;
  static_assert(sizeof...(Size) == View::rank && sizeof...(I) == View::rank,
                "tile takes one size and one index for each axis, as in tile<16, 16>(matrix, row, col)");
  const View t = source.view();
  return detail::tile_at<Size...>(t, Coord<View::rank>(index...), std::make_integer_sequence<Index, View::rank>{});
}

/// The tile of a block of `Grid::tiles<Size...>`, whose `index` has x along the last axis.
template <Index... Size, Viewable V>
TEGEL_FN constexpr auto tile(V&& source, const Xyz<Index>& index) {
  constexpr Index rank = sizeof...(Size);
  static_assert(rank <= 3, "a block's index has three axes; give tile one integer for each axis");
  const Coord<3> zyx(index.z, index.y, index.x);
  return detail::with_indices<rank>([&](auto... axis) { return tile<Size...>(source, zyx[3 - rank + axis]...); });
}

/// Whether a tile crosses no edge.
template <class T, class L, int Align>
TEGEL_FN constexpr bool is_interior(const Tensor<T, L, Align>& part) {
  static_assert(L::has_static_capacity, "is_interior needs a window, or a tile, whose capacity is static");
  return detail::with_indices<L::rank>([&]<Index... A>(Const<A>...) {
    return ((part.extent(A) == Const<L::capacity(A)>::value) && ...);
  });
}

/// Such a tile, with its capacity as static extents, so that nothing checks for one again.
/// Refused for any other tile.
template <class T, class L, int Align>
TEGEL_FN constexpr auto interior(const Tensor<T, L, Align>& part) {
  static_assert(L::has_static_capacity, "interior needs a tile, whose capacity is static");
  return detail::with_indices<L::rank>([&]<Index... A>(Const<A>... axis) {
    const auto full = Layout(Axis(Const<L::capacity(A)>{}, part.layout().axis(axis).stride)...);
    detail::arch::demand(part.shape() == full.shape(), "interior: the tile has shape ", part.shape(),
                         ", but needs its capacity, ", full.shape());
    return detail::subview<Align>(part, 0, full);
  });
}

}  // namespace TEGEL_NAMESPACE
