#pragma once

#include "tegel/arch/math.hpp"
#include "tegel/numeric/vec.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

template <class T>
using Computed = std::conditional_t<Small<T>, float, T>;

template <bool greater, class A, class B>
TEGEL_FN constexpr auto extreme(A a, B b) {
  static_assert(Floating<A> || Floating<B> || std::is_signed_v<LaneOf<A>> == std::is_signed_v<LaneOf<B>>,
                "min, max and clamp do not mix signed with unsigned integers; make both signed");
  using T = Common<A, B>;
  const auto x = static_cast<T>(a);
  const auto y = static_cast<T>(b);
  if constexpr (static_value<A> != dyn && static_value<B> != dyn) {
    return Const < (A::value > B::value) == greater ? A::value : B::value > {};
  } else if constexpr (Floating<T>) {
    return T(greater ? arch::libm::fmax<Computed<T>, Computed<T>>(x, y)
                     : arch::libm::fmin<Computed<T>, Computed<T>>(x, y));
  } else {
    return (greater ? x > y : x < y) ? x : y;
  }
}

}  // namespace detail

template <detail::Scalar A, detail::Scalar B>
TEGEL_FN constexpr auto min(A a, B b) {
  return detail::extreme<false>(a, b);
}
template <detail::Scalar A, detail::Scalar B>
TEGEL_FN constexpr auto max(A a, B b) {
  return detail::extreme<true>(a, b);
}
template <detail::Scalar A, detail::Scalar B, detail::Scalar C>
TEGEL_FN constexpr auto clamp(A x, B low, C high) {
  return tegel::min(tegel::max(x, low), high);
}

#ifdef __CUDACC__
void min(int, unsigned) = delete;
void min(unsigned, int) = delete;
void max(int, unsigned) = delete;
void max(unsigned, int) = delete;
#endif

template <detail::Scalar T>
TEGEL_FN T abs(T x) {
  if constexpr (detail::Floating<T>)
    return detail::arch::libm::fabs<detail::Computed<T>>(x);
  else
    return x < 0 ? -x : x;
}
template <detail::Floating T>
TEGEL_FN T exp(T x) {
  return detail::arch::libm::exp<detail::Computed<T>>(x);
}
template <detail::Floating T>
TEGEL_FN T tanh(T x) {
  return detail::arch::libm::tanh<detail::Computed<T>>(x);
}
template <detail::Floating T>
TEGEL_FN T sqrt(T x) {
  return detail::arch::libm::sqrt<detail::Computed<T>>(x);
}
template <detail::Scalar A, detail::Scalar B, detail::Scalar C>
TEGEL_FN auto fma(A a, B b, C c) {
  using T = detail::Common<A, B, C>;
  using F = detail::Computed<T>;
  return T(detail::arch::libm::fma<F, F, F>(T(a), T(b), T(c)));
}

}  // namespace TEGEL_NAMESPACE
