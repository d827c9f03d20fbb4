#pragma once

#include "tegel/tensor/subview.hpp"

// Sharing a tensor out: in tiles among blocks, and element by element among threads.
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

/// The axis of every `Step`th element from `first`, for first < Step.
template <Index Step, Index E, Index S>
TEGEL_FN constexpr auto dealt_axis(const Axis<E, S>& axis, Index first) {
  const auto stride = axis.stride * Const<Step>{};
  if constexpr (E >= 0 && E % Step == 0) {
    return Axis(Const<E / Step>{}, stride);
  } else if constexpr (E == dyn) {
    return Axis((axis.extent - first + Step - 1) / Step, stride);
  } else {
    return Axis(Bounded<ceil_div(capacity_of(E), Step)>((axis.extent - first + Step - 1) / Step), stride);
  }
}

/// Whether a static layout reaches each of 0, ..., size - 1 once.
template <class L>
TEGEL_FN constexpr bool is_compact() {
  Index covered = 1;
  for (int round = 0; round < L::rank; ++round) {
    for (int i = 0; i < L::rank; ++i) covered *= L::static_stride(i) == covered ? L::static_extent(i) : 1;
  }
  return covered == L{}.size();
}

}  // namespace detail

/// Tile number (index...) when `source` is cut into tiles of `Size...` elements. A tile that crosses the edge has a
/// smaller extent, and one beyond it is empty; `capacity(axis)` is always its Size.
template <Index... Size, Viewable V, Integer... I>
TEGEL_FN constexpr auto tile(V&& source, I... index) {
  using View = detail::ViewOf<V>;
  static_assert(sizeof...(Size) == View::rank && sizeof...(I) == View::rank,
                "tile takes one size and one index for each axis, as in tile<16, 16>(matrix, row, col)");
  const View t = source.view();
  const Coord<View::rank> at(index...);
  return detail::with_indices<View::rank>([&]<Index... A>(Const<A>... axis) {
    return detail::subview<detail::weakest(detail::alignment_after<View>(A, Size)...)>(
        t, (... + (at[A] * Size * t.stride(A))), Layout(detail::tile_axis<Size>(t.layout().axis(axis), at[A])...));
  });
}

/// A tile that does not cross an edge, with its capacity as static extents, so that nothing checks for one again.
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

/// The elements of `source` that fall to one thread when the static layout `Threads` is laid over it again and again.
/// With `RowMajor<4, 8>`, thread 9 gets rows 1, 5, 9, ... and of them columns 1, 9, 17, ...
template <class Threads, Viewable V>
TEGEL_FN constexpr auto distribute(V&& source, int thread) {
  using View = detail::ViewOf<V>;
  static_assert(Threads::rank == View::rank, "distribute needs a thread layout of the tensor's rank");
  static_assert(Threads::is_static && detail::is_compact<Threads>(),
                "distribute needs a static thread layout that names each thread once");
  constexpr Index threads = Threads{}.size();
  detail::arch::demand(0 <= thread && thread < threads, "there is no thread ", thread, " in a layout of ", threads);
  const View t = source.view();
  return detail::with_indices<View::rank>([&]<Index... A>(Const<A>... axis) {
    const Coord<View::rank> first(
        static_cast<unsigned>(thread) /
        unsigned{Threads::static_extent(A) == 1 ? 1 : Const<Threads::static_stride(A)>::value} %
        unsigned{Const<Threads::static_extent(A)>::value}...);
    return detail::subview<detail::weakest(
        detail::alignment_after<View>(A, Threads::static_extent(A) == 1 ? 0 : 1)...)>(
        t, (... + (first[A] * t.stride(A))),
        Layout(detail::dealt_axis<Threads::static_extent(A)>(t.layout().axis(axis), first[A])...));
  });
}

}  // namespace TEGEL_NAMESPACE
