#pragma once

#include "tegel/tensor/subview.hpp"

namespace TEGEL_NAMESPACE {

/// In `slice`: every `step`th element from `begin` up to, but without, `end`. With a negative step, an `end` of -1
/// includes element 0. `Const`s give a static extent.
template <class Begin, class End, class Step = Const<1>>
struct Range {
  Begin begin;
  End end;
  Step step;
  TEGEL_FN constexpr Range(Begin first, End past_last, Step each = Step()) : begin(first), end(past_last), step(each) {}
};

namespace detail {

struct Whole {};

template <class Pick>
TEGEL_FN constexpr auto first_picked(Pick pick) {
  if constexpr (Integer<Pick>) {
    return pick;
  } else if constexpr (std::is_same_v<Pick, Whole>) {
    return Const<0>{};
  } else {
    return pick.begin;
  }
}

/// A number of which the pick's first index is known to be a multiple.
template <class Pick>
TEGEL_FN constexpr Index known_step() {
  constexpr Index first = static_value<decltype(first_picked(std::declval<Pick>()))>;
  if constexpr (requires(Pick pick) { pick.step; }) {
    if (!is_constant<decltype(Pick::step)>) return 1;  // the new stride, at run time, keeps no more than this
  }
  return first == dyn ? 1 : first;
}

/// How many elements a range has, for a step that leads from `begin` towards `end`.
TEGEL_FN constexpr Index range_length(Index begin, Index end, Index step) {
  return begin == end ? 0 : (end - begin - (step > 0 ? 1 : -1)) / step + 1;
}

/// The part of axis I that a range with a step picks.
template <Index I, Index E, Index S, class Begin, class End, class Step>
TEGEL_FN constexpr auto stepped_axis(const Axis<E, S>& axis, const Range<Begin, End, Step>& range) {
  static_assert(static_value<Step> != 0, "a range's step must not be 0");
  const auto begin = static_cast<Index>(range.begin);
  const auto end = static_cast<Index>(range.end);
  const auto step = static_cast<Index>(range.step);
  const Index extent = axis.extent;
  const bool within =
      step > 0 ? 0 <= begin && begin <= end && end <= extent : -1 <= end && end <= begin && begin < extent;
  arch::demand(step != 0 && within, "slice: the range ", begin, " to ", end, " in steps of ", step,
               " does not run within axis ", I, " of extent ", extent);
  const Index length = range_length(begin, end, step);
  if constexpr (is_constant<Begin> && is_constant<End> && is_constant<Step>) {
    static_assert(Step::value > 0 ? Begin::value <= End::value : Begin::value >= End::value,
                  "a range must not end before it begins");
    return Axis(Const<range_length(Begin::value, End::value, Step::value)>{}, axis.stride * range.step);
  } else if constexpr (is_constant<Step>) {
    return Axis(length, axis.stride * range.step);
  } else {
    return Axis(length, axis.stride * (length > 1 ? step : 1));
  }
}

/// Slices axis I and those after it, and collects the axes that stay in `kept`.
template <bool IsRowMajor, Index I, class L, class Picks, class... Kept>
TEGEL_FN constexpr auto sliced_layout(const L& layout, const Picks& picks, Kept... kept) {
  if constexpr (I == L::rank) {
    return layout_of<IsRowMajor>(kept...);
  } else {
    const auto axis = layout.mode(Const<I>{});
    [[maybe_unused]] const Index extent = layout.extent(I);
    const auto pick = picks(Const<I>{});
    using Pick = std::remove_const_t<decltype(pick)>;
    constexpr bool no_gaps = IsRowMajor && sizeof...(Kept) == 0;
    if constexpr (std::is_same_v<Pick, Whole>) {
      return sliced_layout<IsRowMajor, I + 1>(layout, picks, kept..., axis);
    } else if constexpr (Integer<Pick>) {
      const auto index = static_cast<Index>(pick);
      arch::demand(0 <= index && index < extent, "slice: index ", index, " is outside axis ", I, " of extent ", extent);
      return sliced_layout<no_gaps, I + 1>(layout, picks, kept...);
    } else if constexpr (!L::is_axis(I)) {
      static_assert(L::is_axis(I), "a nested mode takes an index or whole, but no Range; use compose, tile or flatten");
    } else if constexpr (static_value<decltype(pick.step)> != 1) {
      return sliced_layout<false, I + 1>(layout, picks, kept..., stepped_axis<I>(axis, pick));
    } else {
      const auto begin = static_cast<Index>(pick.begin);
      const auto end = static_cast<Index>(pick.end);
      arch::demand(0 <= begin && begin <= end && end <= extent, "slice: the range ", begin, " to ", end,
                   " is not within axis ", I, " of extent ", extent);
      using Length = decltype(pick.end - pick.begin);
      if constexpr (static_value<Length> != dyn) {
        static_assert(Length::value >= 0, "a range must not end before it begins");
        return sliced_layout<no_gaps, I + 1>(layout, picks, kept..., Axis(Length{}, axis.stride));
      } else {
        return sliced_layout<no_gaps, I + 1>(layout, picks, kept..., Axis(end - begin, axis.stride));
      }
    }
  }
}

/// Pick number I, or `whole` past the last.
template <Index I>
TEGEL_FN constexpr Whole nth_pick() {
  return {};
}

template <Index I, class Pick, class... Rest>
TEGEL_FN constexpr auto nth_pick([[maybe_unused]] Pick pick, [[maybe_unused]] Rest... rest) {
  if constexpr (I == 0) {
    return pick;
  } else {
    return nth_pick<I - 1>(rest...);
  }
}

/// The view with `layout` that starts at the first element picked.
template <class View, class L, Index... A, class... Picks>
TEGEL_FN constexpr auto picked(const View& t, const L& layout, std::integer_sequence<Index, A...>, Picks... picks) {
  constexpr int align = weakest(View::static_alignment, alignment_after<View>(A, known_step<Picks>())...);
  return subview<align>(t, (0 + ... + offset_along<A>(t.layout(), static_cast<Index>(first_picked(picks)))), layout);
}

}  // namespace detail

/// In `slice`: all of an axis.
inline constexpr detail::Whole whole{};

/// A part of `source`. For each axis give an integer, which drops the axis, a `Range`, or `whole`. Axes left out at the
/// end stay whole: `slice(batch, b)` is one matrix and `slice(matrix, whole, j)` one column.
template <Viewable V, class... Picks>
TEGEL_FN constexpr auto slice(V&& source, Picks... picks) {
  using View = detail::ViewOf<V>;
  static_assert(sizeof...(Picks) <= View::rank, "slice takes at most one index, Range or whole for each axis");
  const View t = source.view();
  const auto pick = [&]<Index I>(Const<I>) { return detail::nth_pick<I>(picks...); };
  constexpr bool row_major = detail::order_of<typename View::layout_type> == detail::Order::row_major;
  const auto layout = detail::sliced_layout<row_major, 0>(t.layout(), pick);
  return detail::picked(t, layout, std::make_integer_sequence<Index, sizeof...(Picks)>{}, picks...);
}

/// `source` with its last two axes exchanged. Nothing moves in memory.
template <Viewable V>
TEGEL_FN constexpr auto transposed(V&& source) {
  using View = detail::ViewOf<V>;
  constexpr Index rank = View::rank;
  static_assert(rank >= 2, "transposed needs at least two axes");
  const View t = source.view();
  return detail::with_indices<rank>([&]<Index... A>(Const<A>...) {
    const auto swapped = detail::layout_of_modes(t.layout().mode(Const<(A < rank - 2 ? A : 2 * rank - 3 - A)>{})...);
    if constexpr (rank == 2 && detail::order_of<typename View::layout_type> != detail::Order::any) {
      constexpr Index rows = View::capacity(1);
      constexpr Index cols = View::capacity(0);
      using Flipped = std::conditional_t<detail::order_of<typename View::layout_type> == detail::Order::row_major,
                                         ColMajor<rows, cols>, RowMajor<rows, cols>>;
      return detail::subview<View::static_alignment>(t, 0, Flipped(detail::Trusted{}, swapped.shape(), {}));
    } else {
      return detail::subview<View::static_alignment>(t, 0, swapped);
    }
  });
}

}  // namespace TEGEL_NAMESPACE
