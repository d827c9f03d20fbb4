#pragma once

#include "tegel/base/index.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// Stands in a type for an extent that is known only at run time, but is at most N: that of a tile with an edge.
template <Index N>
inline constexpr Index up_to = -N;

/// The value of an `up_to<N>` extent.
template <Index N>
struct Bounded {
  static_assert(N <= INT32_MAX, "a tile holds at most 2^31 - 1 elements along an axis");
  int value;
  TEGEL_FN constexpr Bounded(Index extent) : value(static_cast<int>(extent)) {}
  TEGEL_FN constexpr operator Index() const { return value; }
};

template <class T>
inline constexpr Index extent_in_type = static_value<T>;
template <Index N>
inline constexpr Index extent_in_type<Bounded<N>> = up_to<N>;

TEGEL_FN constexpr bool is_bounded(Index extent) { return extent < 0 && extent != dyn; }

/// The most elements that an extent, as written in a type, can have; `dyn` if there is no bound.
TEGEL_FN constexpr Index capacity_of(Index extent) { return is_bounded(extent) ? -extent : extent; }

template <Index S>
using StrideValue = std::conditional_t<S == dyn, Index, Const<S>>;
template <Index E>
using ExtentValue = std::conditional_t<is_bounded(E), Bounded<capacity_of(E)>, StrideValue<E>>;

}  // namespace detail

/// One axis of a layout: `extent` elements, `stride` elements apart. Each is a `Const` where the type gives its value,
/// so that one formula serves static and run-time axes. `Axis(n, Const<1>{})` is an `Axis<dyn, 1>`.
template <Index Extent, Index Stride>
struct Axis {
  static constexpr Index static_extent = Extent;
  static constexpr Index static_stride = Stride;

  detail::ExtentValue<Extent> extent;
  detail::StrideValue<Stride> stride;

  TEGEL_FN constexpr Axis(detail::ExtentValue<Extent> e, detail::StrideValue<Stride> s) : extent(e), stride(s) {}
};

template <class E, class S>
Axis(E, S) -> Axis<detail::extent_in_type<E>, static_value<S>>;

namespace detail {

template <class T>
inline constexpr bool is_axis = false;
template <Index E, Index S>
inline constexpr bool is_axis<Axis<E, S>> = true;

}  // namespace detail
}  // namespace TEGEL_NAMESPACE
