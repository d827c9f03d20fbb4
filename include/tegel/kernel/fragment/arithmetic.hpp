#pragma once

#include "tegel/kernel/fragment/elementwise.hpp"
#include "tegel/numeric/math.hpp"

// A vector's operators and math, on fragments and on the values for their rows and columns.
namespace TEGEL_NAMESPACE {
namespace detail {

template <class... X>
concept HeldOperands = (HeldByThreads<X> || ...) && ((HeldByThreads<X> || Scalar<X>)&&...);

template <class X>
struct ElementOf {
  using type = X;
};
template <HeldByThreads X>
struct ElementOf<X> {
  using type = typename X::value_type;
};

/// A scalar operand as the type in which elements of T are computed.
template <class T, class X>
TEGEL_FN constexpr Computed<T> scalar_for(X value) {
  static_assert(Floating<T> || !Floating<X>,
                "a Fragment of integers needs an integer as its scalar operand; or write convert<float>(f)");
  return static_cast<Computed<T>>(value);
}

/// It computes as a vector's lanes do, so that no undefined element past a fragment's edge can trap.
template <arch::Op How, class A, class B>
TEGEL_FN auto held_op(const A& a, const B& b) {
  using T = typename std::conditional_t<Scalar<A>, B, A>::value_type;
  static_assert(Scalar<T>, "arithmetic on a Fragment needs numbers as its elements; for others use elementwise");
  if constexpr (Scalar<A>) {
    return elementwise([x = scalar_for<T>(a)](T y) { return static_cast<T>(lane_op<How, Computed<T>>(x, y)); }, b);
  } else if constexpr (Scalar<B>) {
    return elementwise([y = scalar_for<T>(b)](T x) { return static_cast<T>(lane_op<How, Computed<T>>(x, y)); }, a);
  } else {
    static_assert(std::is_same_v<T, typename B::value_type>,
                  "arithmetic on fragments needs one element type; write convert<float>(f) for one of them");
    return elementwise([](T x, T y) { return lane_op<How>(x, y); }, a, b);
  }
}

/// An element of the operand X as a vector of one lane, so that scalars mix with it as they do with any vector.
template <class X, class T>
TEGEL_THIN constexpr auto as_lane(T element) {
  if constexpr (HeldByThreads<X> && !std::is_same_v<T, bool>) {
    return Vec<T, 1>(element);
  } else {
    return element;
  }
}

/// f on each element, by the rules of vectors.
template <class F, class... X>
TEGEL_FN auto by_lanes(F f, const X&... operands) {
  const auto one = [f](const typename ElementOf<X>::type&... element) {
    const auto result = f(as_lane<X>(element)...);
    if constexpr ((std::is_same_v<typename ElementOf<X>::type, bool> && ...)) {
      return static_cast<bool>(result);
    } else if constexpr (Scalar<std::remove_const_t<decltype(result)>>) {
      return result;
    } else {
      return result[0];
    }
  };
  return elementwise(one, operands...);
}

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators and names.
#define TEGEL_BINARY(symbol, result)                                                           \
  template <class A, class B>                                                                  \
  TEGEL_FN auto operator symbol(const A& a, const B& b) requires(detail::HeldOperands<A, B>) { \
    return result;                                                                             \
  }

#define TEGEL_ASSIGNING(symbol)                                                           \
  template <detail::HeldByThreads A, class B>                                             \
  TEGEL_FN A& operator symbol##=(A& a, const B& b) requires(detail::HeldOperands<A, B>) { \
    return a = a symbol b;                                                                \
  }

// A scalar leaves the elements' type as it is.
#define TEGEL_ARITHMETIC(symbol, op) \
  TEGEL_BINARY(symbol, detail::held_op<detail::arch::Op::op>(a, b)) TEGEL_ASSIGNING(symbol)
#define TEGEL_LANEWISE(symbol) TEGEL_BINARY(symbol, detail::by_lanes([](auto x, auto y) { return x symbol y; }, a, b))
#define TEGEL_INTEGER(symbol) TEGEL_LANEWISE(symbol) TEGEL_ASSIGNING(symbol)

#define TEGEL_UNARY(symbol)                                      \
  template <detail::HeldByThreads A>                             \
  TEGEL_FN auto operator symbol(const A& a) {                    \
    return detail::by_lanes([](auto x) { return symbol x; }, a); \
  }

#define TEGEL_MATH(name)                                                               \
  template <class... X>                                                                \
  TEGEL_FN auto name(const X&... operands) requires(detail::HeldOperands<X...>) {      \
    return detail::by_lanes([](auto... x) { return tegel::name(x...); }, operands...); \
  }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
TEGEL_ARITHMETIC(+, add) TEGEL_ARITHMETIC(-, subtract) TEGEL_ARITHMETIC(*, multiply) TEGEL_ARITHMETIC(/, divide)
TEGEL_INTEGER(%) TEGEL_INTEGER(&) TEGEL_INTEGER(|) TEGEL_INTEGER(^) TEGEL_INTEGER(<<) TEGEL_INTEGER(>>)
TEGEL_LANEWISE(==) TEGEL_LANEWISE(!=) TEGEL_LANEWISE(<) TEGEL_LANEWISE(<=) TEGEL_LANEWISE(>) TEGEL_LANEWISE(>=)
TEGEL_LANEWISE(&&) TEGEL_LANEWISE(||) TEGEL_UNARY(+) TEGEL_UNARY(-) TEGEL_UNARY(~) TEGEL_UNARY(!)

TEGEL_MATH(select) TEGEL_MATH(min) TEGEL_MATH(max) TEGEL_MATH(clamp) TEGEL_MATH(abs) TEGEL_MATH(fabs) TEGEL_MATH(floor)
TEGEL_MATH(ceil) TEGEL_MATH(trunc) TEGEL_MATH(round) TEGEL_MATH(rint) TEGEL_MATH(fract) TEGEL_MATH(copysign)
TEGEL_MATH(sign) TEGEL_MATH(step) TEGEL_MATH(smoothstep) TEGEL_MATH(mix) TEGEL_MATH(fmin) TEGEL_MATH(fmax)
TEGEL_MATH(fdim) TEGEL_MATH(fmod) TEGEL_MATH(remainder) TEGEL_MATH(nextafter) TEGEL_MATH(ldexp) TEGEL_MATH(ilogb)
TEGEL_MATH(logb) TEGEL_MATH(maxmag) TEGEL_MATH(minmag) TEGEL_MATH(sqrt) TEGEL_MATH(rsqrt) TEGEL_MATH(cbrt)
TEGEL_MATH(hypot) TEGEL_MATH(fma) TEGEL_MATH(exp) TEGEL_MATH(exp2) TEGEL_MATH(exp10) TEGEL_MATH(expm1) TEGEL_MATH(log)
TEGEL_MATH(log2) TEGEL_MATH(log10) TEGEL_MATH(log1p) TEGEL_MATH(pow) TEGEL_MATH(pown) TEGEL_MATH(powr) TEGEL_MATH(rootn)
TEGEL_MATH(sin) TEGEL_MATH(cos) TEGEL_MATH(tan) TEGEL_MATH(sinpi) TEGEL_MATH(cospi) TEGEL_MATH(tanpi) TEGEL_MATH(asin)
TEGEL_MATH(acos) TEGEL_MATH(atan) TEGEL_MATH(atan2) TEGEL_MATH(asinpi) TEGEL_MATH(acospi) TEGEL_MATH(atanpi)
TEGEL_MATH(atan2pi) TEGEL_MATH(sinh) TEGEL_MATH(cosh) TEGEL_MATH(tanh) TEGEL_MATH(asinh) TEGEL_MATH(acosh)
TEGEL_MATH(atanh) TEGEL_MATH(erf) TEGEL_MATH(erfc) TEGEL_MATH(tgamma) TEGEL_MATH(lgamma) TEGEL_MATH(degrees)
TEGEL_MATH(radians) TEGEL_MATH(isnan) TEGEL_MATH(isinf) TEGEL_MATH(isfinite) TEGEL_MATH(isnormal) TEGEL_MATH(signbit)
TEGEL_MATH(isordered) TEGEL_MATH(isunordered) TEGEL_MATH(islessgreater) TEGEL_MATH(fast_exp) TEGEL_MATH(fast_exp2)
TEGEL_MATH(fast_log) TEGEL_MATH(fast_log2) TEGEL_MATH(fast_pow) TEGEL_MATH(fast_sin) TEGEL_MATH(fast_cos)
TEGEL_MATH(fast_tanh) TEGEL_MATH(fast_sqrt) TEGEL_MATH(fast_rsqrt) TEGEL_MATH(fast_recip) TEGEL_MATH(fast_divide)
TEGEL_MATH(abs_diff) TEGEL_MATH(add_sat) TEGEL_MATH(sub_sat) TEGEL_MATH(mad_sat) TEGEL_MATH(hadd) TEGEL_MATH(rhadd)
TEGEL_MATH(mul_hi) TEGEL_MATH(mad_hi) TEGEL_MATH(mad24) TEGEL_MATH(popcount) TEGEL_MATH(clz) TEGEL_MATH(ctz)
TEGEL_MATH(rotate_bits) TEGEL_MATH(select_bits) TEGEL_MATH(upsample)
// clang-format on

#undef TEGEL_BINARY
#undef TEGEL_ASSIGNING
#undef TEGEL_ARITHMETIC
#undef TEGEL_LANEWISE
#undef TEGEL_INTEGER
#undef TEGEL_UNARY
#undef TEGEL_MATH

    // These outrank the standard ones, which would take two fragments of one type after `using namespace std`.
    template <detail::HeldByThreads X>
    TEGEL_FN auto min(const X& a, const X& b) {
  return detail::by_lanes([](auto x, auto y) { return tegel::min(x, y); }, a, b);
}
template <detail::HeldByThreads X>
TEGEL_FN auto max(const X& a, const X& b) {
  return detail::by_lanes([](auto x, auto y) { return tegel::max(x, y); }, a, b);
}
template <detail::HeldByThreads X>
TEGEL_FN auto clamp(const X& x, const X& low, const X& high) {
  return tegel::min(tegel::max(x, low), high);
}

/// As for a vector, but a truth value becomes 1 or 0.
template <class U, Rounding R = detail::default_rounding<U>, detail::HeldByThreads X>
TEGEL_FN auto convert(const X& x) {
  return elementwise([](typename X::value_type value) { return tegel::convert<U, R>(value); }, x);
}

template <class U, Rounding R = detail::default_rounding<U>, detail::HeldByThreads X>
TEGEL_FN auto convert_sat(const X& x) {
  return elementwise([](typename X::value_type value) { return tegel::convert_sat<U, R>(value); }, x);
}

}  // namespace TEGEL_NAMESPACE
