#pragma once

#include "tegel/arch/math.hpp"
#include "tegel/numeric/limits.hpp"
#include "tegel/numeric/mask.hpp"

namespace TEGEL_NAMESPACE {

/// OpenCL's _rte, _rtz, _rtp and _rtn.
enum class Rounding : std::uint8_t { nearest_even, toward_zero, up, down };

namespace detail {

template <class U>
inline constexpr Rounding default_rounding = Floating<U> ? Rounding::nearest_even : Rounding::toward_zero;

template <class I, class T>
TEGEL_FN constexpr I saturate_integer(T x) {
  if constexpr (std::is_signed_v<T>) {
    if (x < 0) return std::int64_t{x} < std::int64_t{arch::lowest<I>} ? arch::lowest<I> : static_cast<I>(x);
  }
  return static_cast<std::uint64_t>(x) > std::uint64_t{arch::highest<I>} ? arch::highest<I> : static_cast<I>(x);
}

/// The nearest value, moved one step if it lies on the wrong side of `x`.
template <class U, Rounding R, class T>
TEGEL_FN constexpr U round_directed(T x) {
  using Bits = UnsignedOf<U>;
  const auto nearest = static_cast<U>(x);
  const Bits bits = tegel::bit_cast<Bits>(nearest);
  const bool negative = static_cast<std::make_signed_t<Bits>>(bits) < 0;
  const int magnitude_excess = (negative ? -1 : 1) * excess<Computed<U>, Computed<T>>(nearest, x);
  const bool outward = R != Rounding::toward_zero && negative == (R == Rounding::down);
  if (!outward) return tegel::bit_cast<U>(static_cast<Bits>(bits - Bits{magnitude_excess > 0}));
  const bool saturated = Fp8<U> && (negative ? -nearest : nearest) == NumericLimits<U>::max();
  return tegel::bit_cast<U>(static_cast<Bits>(bits + Bits{magnitude_excess < 0 && !saturated}));
}

template <class U, Rounding R, class T>
TEGEL_FN constexpr U convert_scalar(T x) {
  if constexpr (Floating<T> && !Floating<U> && !std::is_same_v<U, bool>) {
    const Computed<T> wide = x;
    if constexpr (R == Rounding::nearest_even)
      return to_integer<U>(arch::libm::rint(wide));
    else if constexpr (R == Rounding::up)
      return to_integer<U>(arch::libm::ceil(wide));
    else if constexpr (R == Rounding::down)
      return to_integer<U>(arch::libm::floor(wide));
    else
      return to_integer<U>(wide);
  } else if constexpr (Floating<U> && R != Rounding::nearest_even && !std::is_same_v<U, T>) {
    return round_directed<U, R>(x);
  } else {
    return static_cast<U>(x);
  }
}

template <class U, class T, int N>
TEGEL_FN constexpr Vec<U, N> cast_lanes(const Vec<T, N>& v) {
  if constexpr (Small<U> && !std::is_same_v<U, T> && N % 2 == 0 && arch::sm != 0) {
    if (!__builtin_is_constant_evaluated()) {
      using Format = typename U::format;
      Vec<U, N> result;
      TEGEL_UNROLL
      for (int i = 0; i < N; i += 2) {
        arch::narrow_pair<Format>(stand_in<Format>(v[i]), stand_in<Format>(v[i + 1]), result[i].bits,
                                  result[i + 1].bits);
      }
      return result;
    }
  }
  return lanewise([](T x) { return convert_scalar<U, default_rounding<U>>(x); }, v);
}

}  // namespace detail

/// A scalar as a U, or a vector with lanes of U, rounded once. Floating values saturate at an integer type's ends and
/// NaN gives 0; integers wrap.
template <class U, Rounding R = detail::default_rounding<U>, detail::Number T>
TEGEL_THIN constexpr auto convert(T x) {
  static_assert(detail::Scalar<U>, "convert takes the new lane type: convert<float>(v)");
  if constexpr (detail::is_vec<T> && R == detail::default_rounding<U>) {
    return detail::cast_lanes<U>(x);
  } else {
    return detail::lanewise([](auto lane) { return detail::convert_scalar<U, R>(lane); }, x);
  }
}

/// OpenCL's 0 and -1, in lanes of the integer type U.
template <class U, int N, int Bytes>
TEGEL_FN constexpr Vec<U, N> convert(const Mask<N, Bytes>& mask) {
  static_assert(!detail::Floating<U>, "a Mask converts to integers; for other values use select(mask, 1.0f, 0.0f)");
  return mask;
}

/// As `convert`, but whatever is too large for U, infinity too, becomes its nearest finite value.
template <class U, Rounding R = detail::default_rounding<U>, detail::Number T>
TEGEL_THIN constexpr auto convert_sat(T x) {
  const auto one = []<class L>(L lane) -> U {
    if constexpr (detail::Floating<U>) {
      const U result = detail::convert_scalar<U, R>(lane);
      constexpr U high = NumericLimits<U>::max();
      return result > high ? high : (result < -high ? -high : result);
    } else if constexpr (detail::Floating<L>) {
      return detail::convert_scalar<U, R>(lane);
    } else {
      return detail::saturate_integer<U>(lane);
    }
  };
  return detail::lanewise(one, x);
}

}  // namespace TEGEL_NAMESPACE
