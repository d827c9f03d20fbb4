#pragma once

#include <cstdint>
#include <type_traits>

#include "tegel/base/macros.hpp"

namespace tegel {

/// Every index, extent and stride. It is signed, so that `i - 2` is negative and not huge.
using Index = std::int64_t;

/// Stands in a type for an extent or a stride that is known only at run time.
inline constexpr Index dyn = -INT64_MAX;

/// An integer known at compile time. It converts to `Index`; arithmetic on two of them stays constant.
template <Index N>
struct Const {
  static constexpr Index value = N;
  TEGEL_FN constexpr operator Index() const { return N; }
};

// clang-format off
template <Index A, Index B> TEGEL_FN constexpr Const<A + B> operator+(Const<A>, Const<B>) { return {}; }
template <Index A, Index B> TEGEL_FN constexpr Const<A - B> operator-(Const<A>, Const<B>) { return {}; }
template <Index A, Index B> TEGEL_FN constexpr Const<A * B> operator*(Const<A>, Const<B>) { return {}; }
template <Index A, Index B> TEGEL_FN constexpr Const<A / B> operator/(Const<A>, Const<B>) { return {}; }
template <Index A, Index B> TEGEL_FN constexpr Const<A % B> operator%(Const<A>, Const<B>) { return {}; }
template <Index A> TEGEL_FN constexpr Const<-A> operator-(Const<A>) { return {}; }
// clang-format on

/// The value of a `Const` type, and `dyn` for any other integer type.
template <class T>
inline constexpr Index static_value = dyn;
template <Index N>
inline constexpr Index static_value<Const<N>> = N;
template <Index N>
inline constexpr Index static_value<const Const<N>> = N;

}  // namespace tegel

namespace TEGEL_NAMESPACE {
namespace detail {

/// The key to members that are the library's own, such as constructors that take values on trust.
struct Trusted {};

template <class T>
inline constexpr bool is_constant = static_value<T> != dyn;

/// A built-in integer or a `Const`.
template <class T>
concept Integer = std::is_integral_v<T> || is_constant<T>;

}  // namespace detail

/// a / b rounded up, for a >= 0 and b > 0. Constant if both are.
template <detail::Integer A, detail::Integer B>
TEGEL_FN constexpr auto ceil_div(A a, B b) {
  if constexpr (static_value<A> != dyn && static_value<B> != dyn) {
    return Const<ceil_div(A::value, B::value)>{};
  } else {
    return static_cast<Index>(a) / static_cast<Index>(b) + (static_cast<Index>(a) % static_cast<Index>(b) > 0);
  }
}

/// The least multiple of `step` that is not below `a`.
template <detail::Integer A, detail::Integer B>
TEGEL_FN constexpr Index round_up(A a, B step) {
  return ceil_div(a, step) * static_cast<Index>(step);
}

}  // namespace TEGEL_NAMESPACE
