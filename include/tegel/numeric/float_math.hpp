#pragma once

#include "tegel/numeric/min_max.hpp"

// Floating-point functions, each for scalars and vectors. The small floats are computed in float and rounded once.
// All are templates, so that a global function of the same name and type, CUDA's or the C library's, is no rival.
namespace TEGEL_NAMESPACE {
namespace detail {

/// f on each lane of the operands' common type, with small floats widened for the call. Integer scalars give a double,
/// as in <cmath>, whose own templates for them nvcc would drop from a kernel with only a warning.
template <class F, class... A>
TEGEL_FN constexpr auto float_lanewise(F f, const A&... a) {
  static_assert(FloatingLanes<A...> || width_of<A...> == 0,
                "this function needs floating lanes; use convert<float>(v)");
  using R = std::conditional_t<FloatingLanes<A...>, Common<A...>, Shaped<double, width_of<A...>>>;
  using Wide = Shaped<Computed<LaneOf<R>>, width_of<R>>;
  return static_cast<R>(lanewise(f, promote<Wide>(a)...));
}

template <class T>
inline constexpr T pi = static_cast<T>(3.14159265358979323846L);

/// sin(pi x) for |x| <= 1/2.
template <class T>
TEGEL_FN T central_sinpi(T x) {
  return arch::libm::sin(pi<T> * x);
}

/// The distance from `x` to the nearest even integer, with its sign; exact.
template <class T>
TEGEL_FN T off_even(T x) {
  return x - 2 * arch::libm::rint(x / 2);
}

template <class T>
TEGEL_FN T sinpi_of(T x) {
  const T r = off_even(x);
  const T size = arch::libm::fabs(r);
  if (size == 0 || size == 1) return arch::libm::copysign(T{0}, x);
  return arch::libm::copysign(central_sinpi(size > T{0.5} ? 1 - size : size), r);
}

template <class T>
TEGEL_FN T cospi_of(T x) {
  const T size = arch::libm::fabs(off_even(x));
  return size < T{0.25} ? arch::libm::cos(pi<T> * size) : central_sinpi(T{0.5} - size);
}

template <class T>
TEGEL_FN T fused(T a, T b, T c) {
  if constexpr (Half<T>) {
    // The product is exact in a float wherever that can matter. The sum's error, found as Knuth does, breaks a tie
    // that the sum would fake.
    const float product = static_cast<float>(a) * static_cast<float>(b);
    const auto addend = static_cast<float>(c);
    const float sum = arch::libm::fma(static_cast<float>(a), static_cast<float>(b), addend);
    const float share = sum - product;
    const float error = (product - (sum - share)) + (addend - share);
    return make_odd(sum, int{error < 0} - int{error > 0});
  } else {
    return arch::libm::fma(a, b, c);
  }
}

template <class T>
TEGEL_FN constexpr bool sign_bit(T x) {
  return tegel::bit_cast<SignedOfSize<sizeof(T)>>(x) < 0;
}

template <class T>
TEGEL_FN constexpr T magnitude(T x) {
  if constexpr (Small<T>) {
    return T::from_bits(static_cast<typename T::Bits>(x.bits & ~T::format::sign));
  } else if constexpr (Floating<T>) {
    if (!__builtin_is_constant_evaluated()) return arch::libm::fabs(x);
    return x <= 0 ? 0 - x : x;
  } else if constexpr (std::is_signed_v<T>) {
    return x < 0 ? lane_op<arch::Op::subtract>(T{0}, x) : x;
  } else {
    return x;
  }
}

template <class T, class Goal>
TEGEL_FN constexpr T next_toward(T x, Goal goal) {
  if (x != x || goal != goal) return x + goal;
  if (x == goal) return goal;
  if (x == 0) return goal > 0 ? NumericLimits<T>::denorm_min() : -NumericLimits<T>::denorm_min();
  return tegel::bit_cast<T>(
      static_cast<UnsignedOf<T>>(tegel::bit_cast<UnsignedOf<T>>(x) + ((x < goal) == (x > 0) ? 1 : -1)));
}

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and expressions.
#define TEGEL_UNARY(name, on_lane)                                               \
  template <detail::Number A>                                                    \
  TEGEL_THIN auto name(A a) {                                                    \
    return detail::float_lanewise([]<class T>(T x) -> T { return on_lane; }, a); \
  }

#define TEGEL_BINARY(name, on_lanes)                                                      \
  template <detail::Number A, detail::Number B>                                           \
  TEGEL_THIN auto name(A a, B b) {                                                        \
    return detail::float_lanewise([]<class T>(T x, T y) -> T { return on_lanes; }, a, b); \
  }

#define TEGEL_TEST(name, on_lane)                                             \
  template <detail::FloatingLanes A>                                          \
  TEGEL_THIN constexpr auto name(A a) {                                       \
    return detail::lanewise([]<class T>(T x) -> bool { return on_lane; }, a); \
  }

// The fast form is for float and narrower lanes; a double gets the accurate one.
#define TEGEL_FAST(name, on_float, on_double)     \
  template <detail::FloatingLanes A>              \
  TEGEL_THIN auto name(A a) {                     \
    return detail::float_lanewise(                \
        []<class T>(T x) -> T {                   \
          if constexpr (std::is_same_v<T, float>) \
            return on_float;                      \
          else                                    \
            return on_double;                     \
        },                                        \
        a);                                       \
  }

#define TEGEL_C1(name) TEGEL_UNARY(name, detail::arch::libm::name(x))
#define TEGEL_C2(name) TEGEL_BINARY(name, detail::arch::libm::name(x, y))
#define TEGEL_OWN(name) TEGEL_UNARY(name, detail::arch::name(x))
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
TEGEL_C1(floor) TEGEL_C1(ceil) TEGEL_C1(trunc) TEGEL_C1(round) TEGEL_C1(rint) TEGEL_C1(fabs)
TEGEL_C1(sin) TEGEL_C1(cos) TEGEL_C1(tan) TEGEL_C1(asin) TEGEL_C1(acos) TEGEL_C1(atan)
TEGEL_C1(sinh) TEGEL_C1(cosh) TEGEL_C1(tanh) TEGEL_C1(asinh) TEGEL_C1(acosh) TEGEL_C1(atanh)
TEGEL_C1(expm1) TEGEL_C1(log) TEGEL_C1(log2) TEGEL_C1(log10) TEGEL_C1(log1p) TEGEL_C1(sqrt)
TEGEL_C1(erf) TEGEL_C1(erfc) TEGEL_C1(tgamma) TEGEL_C1(lgamma)
TEGEL_C2(atan2) TEGEL_C2(pow) TEGEL_C2(hypot) TEGEL_C2(fmod) TEGEL_C2(remainder) TEGEL_C2(copysign)
TEGEL_OWN(exp) TEGEL_OWN(exp2) TEGEL_OWN(exp10) TEGEL_OWN(rsqrt) TEGEL_OWN(cbrt)

TEGEL_UNARY(sinpi, detail::sinpi_of(x))
TEGEL_UNARY(cospi, detail::cospi_of(x))
TEGEL_UNARY(degrees, x * static_cast<T>(57.295779513082320877L))
TEGEL_UNARY(radians, x * static_cast<T>(0.017453292519943295769L))
TEGEL_UNARY(sign, x != x ? T{0} : (x == 0 ? x : detail::arch::libm::copysign(T{1}, x)))
TEGEL_BINARY(fmin, detail::arch::fmin(x, y))
TEGEL_BINARY(fmax, detail::arch::fmax(x, y))
TEGEL_BINARY(fdim, x <= y ? T{0} : x - y)
TEGEL_BINARY(step, y < x ? T{0} : T{1})  // step(edge, value)

TEGEL_TEST(isnan, x != x)
TEGEL_TEST(isinf, detail::magnitude(x) > NumericLimits<T>::max())
TEGEL_TEST(isfinite, detail::magnitude(x) <= NumericLimits<T>::max())
TEGEL_TEST(isnormal, detail::magnitude(x) >= NumericLimits<T>::min() && detail::magnitude(x) <= NumericLimits<T>::max())
TEGEL_TEST(signbit, detail::sign_bit(x))

TEGEL_FAST(fast_exp2, detail::arch::fast_exp2(x), tegel::exp2(x))
TEGEL_FAST(fast_exp, detail::arch::fast_exp2(x * 1.44269504F), tegel::exp(x))
TEGEL_FAST(fast_log2, detail::arch::fast_log2(x), tegel::log2(x))
TEGEL_FAST(fast_log, detail::arch::fast_log2(x) * 0.693147181F, tegel::log(x))
TEGEL_FAST(fast_sin, detail::arch::fast_sin(x), tegel::sin(x))
TEGEL_FAST(fast_cos, detail::arch::fast_cos(x), tegel::cos(x))
TEGEL_FAST(fast_tanh, detail::arch::fast_tanh(x), tegel::tanh(x))
TEGEL_FAST(fast_sqrt, detail::arch::fast_sqrt(x), tegel::sqrt(x))
TEGEL_FAST(fast_rsqrt, detail::arch::fast_rsqrt(x), tegel::rsqrt(x))
TEGEL_FAST(fast_recip, detail::arch::fast_recip(x), 1 / x)
TEGEL_BINARY(fast_divide, sizeof(T) == 4 ? x * tegel::fast_recip(y) : x / y)
TEGEL_BINARY(fast_pow, sizeof(T) == 4 ? tegel::fast_exp2(y * tegel::fast_log2(x)) : tegel::pow(x, y))  // for x > 0
// clang-format on

#undef TEGEL_UNARY
#undef TEGEL_BINARY
#undef TEGEL_TEST
#undef TEGEL_FAST
#undef TEGEL_C1
#undef TEGEL_C2
#undef TEGEL_OWN

    /// The magnitude. The lowest signed integer stays as it is, but a scalar narrower than int is promoted first, as in
    /// C.
    template <detail::Number A>
    TEGEL_THIN constexpr auto abs(A a) {
  return detail::lanewise([](auto x) { return detail::magnitude(x); }, +a);
}

/// a * b + c, rounded once.
template <class A, class B, class C>
requires detail::FloatingLanes<A, B, C> TEGEL_THIN auto fma(A a, B b, C c) {
  using R = detail::Common<A, B, C>;
  using T = detail::LaneOf<R>;
  constexpr bool mixed = !std::is_same_v<detail::LaneOf<A>, T> || !std::is_same_v<detail::LaneOf<B>, T> ||
                         !std::is_same_v<detail::LaneOf<C>, T>;
  if constexpr (detail::Half<T> && mixed) {
    const auto fits = [](const auto& x) { return detail::fits_lanes<T>(detail::lane_at(x, 0)); };
    if (!fits(a) || !fits(b) || !fits(c))
      return detail::float_lanewise([](float x, float y, float z) { return detail::fused(x, y, z); }, a, b, c);
  }
  if constexpr (detail::in_pairs<detail::arch::Op::fma, T>) {
    return detail::pairwise<detail::arch::Op::fma>(detail::promote<R>(a), detail::promote<R>(b), detail::promote<R>(c));
  } else {
    return detail::in_common([](auto x, auto y, auto z) { return detail::fused(x, y, z); }, a, b, c);
  }
}

/// from + (to - from) * share.
template <class A, class B, class C>
requires detail::FloatingLanes<A, B, C> TEGEL_THIN constexpr auto mix(A from, B to, C share) {
  return detail::float_lanewise([](auto x, auto y, auto t) { return x + (y - x) * t; }, from, to, share);
}

/// 0 up to `low`, 1 from `high` on, and a cubic between.
template <class A, class B, class C>
requires detail::FloatingLanes<A, B, C> TEGEL_THIN constexpr auto smoothstep(A low, B high, C value) {
  const auto one = [](auto from, auto to, auto x) {
    const auto t = tegel::clamp((x - from) / (to - from), 0, 1);
    return t * t * (3 - 2 * t);
  };
  return detail::float_lanewise(one, low, high, value);
}

/// a - floor(a), kept below 1. An infinity gives zero.
template <detail::FloatingLanes A>
TEGEL_THIN auto fract(A a) {
  const auto one = []<class T>(T x) -> T {
    if (x != x || x == 0) return x;
    if (tegel::isinf(x)) return tegel::copysign(T{0}, x);
    return tegel::min(x - tegel::floor(x), detail::next_toward(T{1}, T{0}));
  };
  return detail::in_common(one, a);
}

/// The neighbour of `a` on the side of `goal`.
template <class A, class B>
requires detail::FloatingLanes<A, B> TEGEL_THIN constexpr auto nextafter(A a, B goal) {
  if constexpr (detail::Half<A> && (detail::Integer<B> || detail::Double<B>)) {
    return detail::next_toward(a, static_cast<detail::LaneOf<B>>(goal));
  } else {
    return detail::in_common([](auto x, auto y) { return detail::next_toward(x, y); }, a, goal);
  }
}

/// a * 2^exponent.
template <detail::FloatingLanes A, detail::IntegerLanes E>
TEGEL_THIN auto ldexp(A a, E exponent) {
  static_assert(!detail::is_vec<E> || detail::width_of<A> == detail::width_of<E>,
                "ldexp needs one exponent, or one for each lane");
  const auto one = []<class T>(T x, auto n) -> T {
    return detail::arch::libm::ldexp<detail::Computed<T>>(x, detail::saturate_integer<int>(n));
  };
  return detail::lanewise(one, a, exponent);
}

/// The m with a == m * 2^*exponent and 1/2 <= |m| < 1. Zero, infinity and NaN stay as they are, with exponent 0.
template <detail::FloatingLanes A>
TEGEL_THIN auto frexp(A a, detail::Shaped<int, detail::width_of<A>>* exponent) {
  using T = detail::Computed<detail::LaneOf<A>>;
  const auto exponent_of = [](T x) {
    int n = 0;
    if (tegel::isfinite(x)) detail::arch::libm::frexp(x, &n);
    return n;
  };
  *exponent = detail::lanewise(exponent_of, a);
  return tegel::ldexp(a, -*exponent);
}

}  // namespace TEGEL_NAMESPACE
