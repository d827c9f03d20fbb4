#pragma once

#include "tegel/layout/modes.hpp"
#include "tegel/tensor/subview.hpp"

// Sharing a tensor out among threads, element by element.
namespace TEGEL_NAMESPACE {
namespace detail {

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

template <Index Step, IsLayout Mode>
TEGEL_FN constexpr auto dealt_axis(const Mode& mode, Index /*first*/) {
  return algebra::evaluate<algebra::Op::logical_divide, true>(mode, Const<Step>{}).mode(Const<1>{});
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

/// Where a static thread layout has this thread.
template <class Threads>
TEGEL_FN constexpr Coord<Threads::rank> place_of_thread(int thread) {
  if constexpr (Threads::is_nested || is_swizzled<Threads> || !is_compact<typename Threads::Leaves>()) {
    static_assert(has_separate_axes(Threads().leaves().shape(), Threads().leaves().strides()),
                  "distribute needs a thread layout that names no thread twice, and whose modes do not interleave");
    return coordinate_at(Threads(), thread);
  } else {
    constexpr Index threads = Threads{}.size();
    arch::demand(0 <= thread && thread < threads, "there is no thread ", thread, " in a layout of ", threads);
    return with_indices<Threads::rank>([&]<Index... A>(Const<A>...) {
      return Coord<Threads::rank>(
          static_cast<unsigned>(thread) /
          unsigned{Threads::static_extent(A) == 1 ? 1 : Const<Threads::static_stride(A)>::value} %
          unsigned{Const<Threads::static_extent(A)>::value}...);
    });
  }
}

}  // namespace detail

/// The elements of `source` that fall to one thread when the static layout `Threads` is laid over it again and again.
/// With `RowMajor<4, 8>`, thread 9 gets rows 1, 5, 9, ... and of them columns 1, 9, 17, ...
template <class Threads, Viewable V>
TEGEL_FN constexpr auto distribute(V&& source, int thread) {
  using View = detail::ViewOf<V>;
  static_assert(Threads::rank == View::rank, "distribute needs a thread layout of the tensor's rank");
  static_assert(Threads::is_static, "pass a thread layout with run-time values: distribute(tensor, threads, thread)");
  const Coord<View::rank> first = detail::place_of_thread<Threads>(thread);
  const View t = source.view();
  return detail::with_indices<View::rank>([&]<Index... A>(Const<A>... axis) {
    const auto layout =
        detail::layout_of_modes(detail::dealt_axis<Threads::static_extent(A)>(t.layout().mode(axis), first[A])...);
    return detail::subview<detail::weakest(
        detail::alignment_after<View>(A, Threads::static_extent(A) == 1 && View::layout_type::is_axis(A) ? 0 : 1)...)>(
        t, (... + detail::offset_along<A>(t.layout(), first[A])), layout);
  });
}

/// The same for a thread layout that may have run-time values.
template <Viewable V, detail::IsLayout Threads>
TEGEL_FN constexpr auto distribute(V&& source, const Threads& threads, int thread) {
  using View = detail::ViewOf<V>;
  static_assert(Threads::rank == View::rank, "distribute needs a thread layout of the tensor's rank");
  if constexpr (Threads::is_static) {
    return distribute<Threads>(source, thread);
  } else {
    const Coord<View::rank> first = coordinate_at(threads, thread);
    const Coord<View::rank> step = threads.shape();
    const View t = source.view();
    return detail::with_indices<View::rank>([&]<Index... A>(Const<A>... axis) {
      const auto layout = detail::layout_of_modes(
          Axis((t.extent(A) - first[A] + step[A] - 1) / step[A], t.layout().axis(axis).stride * step[A])...);
      return detail::subview<detail::weakest(detail::alignment_after<View>(A, 1)...)>(
          t, (... + detail::offset_along<A>(t.layout(), first[A])), layout);
    });
  }
}

}  // namespace TEGEL_NAMESPACE
