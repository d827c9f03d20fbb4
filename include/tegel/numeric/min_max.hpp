#pragma once

#include "tegel/numeric/operators.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// An operand of min or max as an R. An integer that R's lanes cannot hold saturates: wrapping would flip the answer.
template <class R, class T>
TEGEL_THIN constexpr R bound_as(const T& x) {
  if constexpr (Vector<R> && Integer<T> && IntegerLanes<R>) {
    return saturate_integer<LaneOf<R>, LaneOf<T>>(x);
  } else {
    return static_cast<R>(x);
  }
}

template <bool Greater, class R>
TEGEL_FN constexpr R extreme_of(const R& a, const R& b) {
  constexpr arch::Op op = Greater ? arch::Op::max : arch::Op::min;
  if constexpr (in_pairs<op, LaneOf<R>>) {
    if (!__builtin_is_constant_evaluated()) return pairwise<op>(a, b);
  }
  if constexpr (Vector<R>) {
    return lanewise([](auto x, auto y) { return extreme_of<Greater>(x, y); }, a, b);
  } else if constexpr (Small<R>) {
    return extreme_of<Greater, float>(a, b);
  } else if constexpr (Floating<R>) {
    if (__builtin_is_constant_evaluated()) return arch::soft_extreme<Greater>(a, b);
    return Greater ? arch::fmax(a, b) : arch::fmin(a, b);
  } else {
    return (Greater ? a > b : a < b) ? a : b;
  }
}

template <bool Greater, class A, class B>
TEGEL_THIN constexpr auto extreme(const A& a, const B& b) {
  constexpr bool mixed = IntegerLanes<A, B> && std::is_signed_v<LaneOf<A>> != std::is_signed_v<LaneOf<B>>;
  static_assert(!mixed, "min, max and clamp do not mix signed with unsigned integers; make both signed");
  if constexpr (mixed) {
    return a;
  } else if constexpr (static_value<A> != dyn && static_value<B> != dyn) {
    return Const<((A::value > B::value) == Greater ? A::value : B::value)>{};
  } else {
    using R = Common<A, B>;
    return extreme_of<Greater>(bound_as<R>(a), bound_as<R>(b));
  }
}

}  // namespace detail

/// The lesser of two numbers, lane by lane. A NaN is skipped, and -0 is less than +0. Two `Const`s give a `Const`.
template <detail::Number A, detail::Number B>
TEGEL_THIN constexpr auto min(A a, B b) {
  return detail::extreme<false>(a, b);
}

/// The greater of two numbers, by the rules of `min`.
template <detail::Number A, detail::Number B>
TEGEL_THIN constexpr auto max(A a, B b) {
  return detail::extreme<true>(a, b);
}

/// min(max(x, low), high), so a NaN gives `low`.
template <detail::Number X, detail::Number L, detail::Number H>
TEGEL_THIN constexpr auto clamp(X x, L low, H high) {
  return detail::extreme<false>(detail::extreme<true>(x, low), high);
}

// These outrank the standard ones, which would take two vectors of one type after `using namespace std`.
template <class T, int N>
TEGEL_FN constexpr auto min(const Vec<T, N>& a, const Vec<T, N>& b) {
  return detail::extreme<false>(a, b);
}
template <class T, int N>
TEGEL_FN constexpr auto max(const Vec<T, N>& a, const Vec<T, N>& b) {
  return detail::extreme<true>(a, b);
}
template <class T, int N>
TEGEL_FN constexpr auto clamp(const Vec<T, N>& x, const Vec<T, N>& low, const Vec<T, N>& high) {
  return tegel::min(tegel::max(x, low), high);
}

#ifdef __CUDACC__
// CUDA's global min and max take these pairs, and beat any template. A rival of equal rank makes the call an error.
// clang-format off
void min(int, unsigned) = delete;                  void max(int, unsigned) = delete;
void min(unsigned, int) = delete;                  void max(unsigned, int) = delete;
void min(long, unsigned long) = delete;            void max(long, unsigned long) = delete;
void min(unsigned long, long) = delete;            void max(unsigned long, long) = delete;
void min(long long, unsigned long long) = delete;  void max(long long, unsigned long long) = delete;
void min(unsigned long long, long long) = delete;  void max(unsigned long long, long long) = delete;
// clang-format on
#endif

}  // namespace TEGEL_NAMESPACE
