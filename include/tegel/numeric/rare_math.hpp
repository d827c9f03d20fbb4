#pragma once

#include "tegel/numeric/across_lanes.hpp"
#include "tegel/numeric/integer_math.hpp"

// OpenCL's rarer built-in functions, each for scalars and vectors. Programs often have functions of these names, their
// own or <cmath>'s. So each public name takes a pack, which loses to every other template that fits as well.
namespace TEGEL_NAMESPACE {
namespace detail {

template <class T>
TEGEL_FN T power_of(T x, std::int64_t n) {
  if (n == 0) return 1;  // for a signalling NaN too
  // A float holds only part of a large exponent. Both parts have one sign, so the factors err to the same side.
  constexpr std::int64_t held = std::int64_t{1} << (sizeof(T) == 4 ? 24 : 53);
  if (n >= -held && n <= held) return tegel::pow(x, static_cast<T>(n));
  return tegel::pow(x, static_cast<T>(n - n % 256)) * tegel::pow(x, static_cast<T>(n % 256));
}

template <class T>
TEGEL_FN T root_of(T x, std::int64_t n) {
  if (n == 0 || (x < 0 && n % 2 == 0)) return NumericLimits<T>::quiet_NaN();
  const auto degree = static_cast<T>(n);
  const T size = tegel::fabs(x);
  const T inverse = 1 / degree;
  T root = tegel::pow(size, inverse);
  // The rounding of 1 / n grows with the logarithm, to hundreds of ULP.
  if (tegel::isfinite(root) && root != 0) root += root * (tegel::fma(-inverse, degree, 1) * inverse * tegel::log(size));
  return n % 2 == 0 ? root : tegel::copysign(root, x);
}

/// The seven lowest bits of x / y rounded to nearest even, with its sign.
template <class T>
TEGEL_FN int low_quotient(T x, T y) {
  const T divisor = tegel::fabs(y);
  const T rest = tegel::fmod(tegel::fabs(x), 128 * divisor);
  const T quotient = tegel::rint(rest / divisor - tegel::remainder(rest, divisor) / divisor);
  const int low = tegel::isfinite(quotient) ? static_cast<int>(quotient) % 128 : 0;
  return tegel::signbit(x) == tegel::signbit(y) ? low : -low;
}

template <class A>
using IntsLike = Shaped<int, width_of<A>>;

template <class A, class N>
concept WithExponents = FloatingLanes<A> && IntegerLanes<N> &&(!Vector<N> || width_of<A> == width_of<N>);

namespace rare {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and expressions.
#define TEGEL_UNARY(name, on_lane)                                       \
  template <Number A>                                                    \
  requires(FloatingLanes<A> || Scalar<A>) TEGEL_THIN auto name(A a) {    \
    return float_lanewise([]<class T>(T x) -> T { return on_lane; }, a); \
  }

#define TEGEL_BINARY(name, on_lanes)                                                    \
  template <Number A, Number B>                                                         \
  requires(FloatingLanes<A, B> || width_of<A, B> == 0) TEGEL_THIN auto name(A a, B b) { \
    return float_lanewise([]<class T>(T x, T y) -> T { return on_lanes; }, a, b);       \
  }

#define TEGEL_RELATION(name, on_lanes)                                       \
  template <class A, class B>                                                \
  requires FloatingLanes<A, B> TEGEL_THIN constexpr auto name(A a, B b) {    \
    return in_common([](auto x, auto y) -> bool { return on_lanes; }, a, b); \
  }

#define TEGEL_POWER(name, on_lanes)                                                                                   \
  template <class A, class N>                                                                                         \
  requires WithExponents<A, N> TEGEL_THIN auto name(A a, N n) {                                                       \
    using T = LaneOf<Common<A>>;                                                                                      \
    return lanewise([](Computed<T> x, auto k) -> T { return on_lanes(x, saturate_integer<std::int64_t>(k)); }, a, n); \
  }
// NOLINTEND(bugprone-macro-parentheses)

template <FloatingLanes A>
TEGEL_THIN auto ilogb(A a) {
  const auto one = [](Computed<LaneOf<A>> x) {
    if (x == 0) return NumericLimits<int>::min();
    if (!tegel::isfinite(x)) return NumericLimits<int>::max();
    int exponent = 0;
    arch::libm::frexp(x, &exponent);
    return exponent - 1;
  };
  return lanewise(one, a);
}

// clang-format off
TEGEL_UNARY(tanpi, sinpi_of(x) / cospi_of(x))
TEGEL_UNARY(acospi, tegel::acos(x) / pi<T>)
TEGEL_UNARY(asinpi, tegel::asin(x) / pi<T>)
TEGEL_UNARY(atanpi, tegel::atan(x) / pi<T>)
TEGEL_UNARY(logb, x == 0 ? -NumericLimits<T>::infinity() : (tegel::isfinite(x) ? static_cast<T>(rare::ilogb(x)) : x * x))
TEGEL_BINARY(atan2pi, tegel::atan2(x, y) / pi<T>)
TEGEL_BINARY(maxmag, magnitude(x) > magnitude(y) ? x : (magnitude(y) > magnitude(x) ? y : arch::fmax(x, y)))
TEGEL_BINARY(minmag, magnitude(x) < magnitude(y) ? x : (magnitude(y) < magnitude(x) ? y : arch::fmin(x, y)))
TEGEL_BINARY(powr, tegel::isnan(y * tegel::log2(x)) ? NumericLimits<T>::quiet_NaN() : tegel::pow(magnitude(x), y))
TEGEL_RELATION(isordered, x == x && y == y)
TEGEL_RELATION(isunordered, x != x || y != y)
TEGEL_RELATION(islessgreater, x < y || x > y)
TEGEL_POWER(pown, power_of)
TEGEL_POWER(rootn, root_of)
// clang-format on

#undef TEGEL_UNARY
#undef TEGEL_BINARY
#undef TEGEL_RELATION
#undef TEGEL_POWER

template <FloatingLanes A>
TEGEL_THIN auto sincos(A a, Common<A>* cosine) {
  *cosine = tegel::cos(a);
  return tegel::sin(a);
}

template <FloatingLanes A>
TEGEL_THIN auto modf(A a, Common<A>* whole) {
  *whole = tegel::trunc(a);
  return float_lanewise([]<class T>(T x) { return tegel::copysign(tegel::isinf(x) ? T{0} : x - tegel::trunc(x), x); },
                        a);
}

template <class A, class B>
requires FloatingLanes<A, B> TEGEL_THIN auto remquo(A a, B b, Shaped<int, width_of<A, B>>* quotient) {
  using Wide = Shaped<Computed<LaneOf<Common<A, B>>>, width_of<A, B>>;
  *quotient = lanewise([](auto x, auto y) { return low_quotient(x, y); }, promote<Wide>(a), promote<Wide>(b));
  return tegel::remainder(a, b);
}

template <FloatingLanes A>
TEGEL_THIN auto lgamma_r(A a, IntsLike<A>* sign) {
  const auto sign_of = [](Computed<LaneOf<A>> x) {
    return x > 0 || x != x ? 1 : int{sinpi_of(x) > 0} - int{sinpi_of(x) < 0};
  };
  *sign = lanewise(sign_of, a);
  return tegel::lgamma(a);
}

template <IntegerLanes A>
requires(sizeof(LaneOf<A>) > 1) TEGEL_THIN constexpr auto nan(A code) {
  using Bits = UnsignedOf<LaneOf<A>>;
  using T = std::conditional_t<sizeof(Bits) == 2, f16, std::conditional_t<sizeof(Bits) == 4, float, double>>;
  const auto one = [](auto x) {
    constexpr Bits quiet = tegel::bit_cast<Bits>(NumericLimits<T>::min()) / 2;
    const auto payload = static_cast<Bits>(static_cast<Bits>(x) & (quiet - 1));
    return tegel::bit_cast<T>(static_cast<Bits>(tegel::bit_cast<Bits>(NumericLimits<T>::infinity()) | quiet | payload));
  };
  return lanewise(one, code);
}

template <class A, class B>
requires FloatingLanes<A, B> TEGEL_THIN auto fast_distance(A a, B b) { return tegel::fast_length(a - b); }

template <IntegerLanes A, IntegerLanes B, IntegerLanes C>
TEGEL_THIN auto mad_hi(A a, B b, C c) {
  return in_common([](auto x, auto y, auto z) { return lane_op<arch::Op::add>(high_product(x, y), z); }, a, b, c);
}

template <IntegerLanes A, IntegerLanes B, IntegerLanes C>
TEGEL_THIN constexpr auto mad24(A a, B b, C c) {
  const auto one = [](auto x, auto y, auto z) { return lane_op<arch::Op::add>(lane_op<arch::Op::multiply>(x, y), z); };
  return in_common(one, a, b, c);
}

}  // namespace rare
}  // namespace detail

#define TEGEL_RARE(name)                                  \
  template <class... A>                                   \
  requires requires(A... a) { detail::rare::name(a...); } \
  TEGEL_THIN constexpr auto name(A... a) { return detail::rare::name(a...); }

// clang-format off
TEGEL_RARE(tanpi) TEGEL_RARE(acospi) TEGEL_RARE(asinpi) TEGEL_RARE(atanpi) TEGEL_RARE(atan2pi)
TEGEL_RARE(pown) TEGEL_RARE(powr) TEGEL_RARE(rootn) TEGEL_RARE(ilogb) TEGEL_RARE(logb)
TEGEL_RARE(maxmag) TEGEL_RARE(minmag) TEGEL_RARE(nan) TEGEL_RARE(fast_distance)
TEGEL_RARE(sincos) TEGEL_RARE(modf) TEGEL_RARE(remquo) TEGEL_RARE(lgamma_r)
TEGEL_RARE(isordered) TEGEL_RARE(isunordered) TEGEL_RARE(islessgreater) TEGEL_RARE(mad_hi) TEGEL_RARE(mad24)
// clang-format on

#undef TEGEL_RARE

}  // namespace TEGEL_NAMESPACE
