#pragma once

#include <limits>

#include "tegel/numeric/small_float.hpp"

namespace TEGEL_NAMESPACE {

/// The values of std::numeric_limits, as functions that kernels may call: nvcc refuses the standard ones there.
template <class T>
struct NumericLimits {
  // clang-format off
  TEGEL_FN static constexpr T lowest() { return lowest_; }
  TEGEL_FN static constexpr T max() { return max_; }
  TEGEL_FN static constexpr T min() { return min_; }
  TEGEL_FN static constexpr T denorm_min() { return denorm_min_; }
  TEGEL_FN static constexpr T epsilon() { return epsilon_; }
  TEGEL_FN static constexpr T infinity() { return infinity_; }
  TEGEL_FN static constexpr T quiet_NaN() { return quiet_nan_; }
  // clang-format on

 private:
  using Standard = std::numeric_limits<T>;
  static constexpr T lowest_ = Standard::lowest(), max_ = Standard::max(), min_ = Standard::min(),
                     denorm_min_ = Standard::denorm_min(), epsilon_ = Standard::epsilon(),
                     infinity_ = Standard::infinity(), quiet_nan_ = Standard::quiet_NaN();
};

template <detail::Small T>
struct NumericLimits<T> {
 private:
  using Format = typename T::format;
  static constexpr int fraction = Format::fraction_bits;
  TEGEL_FN static constexpr T of(std::uint32_t bits) { return T::from_bits(static_cast<typename T::Bits>(bits)); }

 public:
  // clang-format off
  TEGEL_FN static constexpr T lowest() { return -max(); }
  TEGEL_FN static constexpr T max() { return of(Format::largest); }
  TEGEL_FN static constexpr T min() { return of(1U << fraction); }
  TEGEL_FN static constexpr T denorm_min() { return of(1); }
  TEGEL_FN static constexpr T epsilon() { return of((Format::bias - fraction) << fraction); }
  TEGEL_FN static constexpr T infinity() { return of(Format::has_infinity ? Format::largest + 1 : 0); }
  TEGEL_FN static constexpr T quiet_NaN() { return of(Format::nan); }
  // clang-format on
};

namespace detail {

template <class T, class Format = typename T::format>
struct StandardLimits : NumericLimits<T> {
  static constexpr bool is_specialized = true, is_signed = true, is_bounded = true, has_quiet_NaN = true;
  static constexpr bool is_integer = false, is_exact = false, is_modulo = false, has_signaling_NaN = false;
  static constexpr bool is_iec559 = false, traps = false, has_infinity = Format::has_infinity;
  static constexpr std::float_round_style round_style = std::round_to_nearest;
  static constexpr int radix = 2, digits = Format::fraction_bits + 1;
  static constexpr int digits10 = (digits - 1) * 301 / 1000, max_digits10 = digits * 301 / 1000 + 2;
  static constexpr int min_exponent = 2 - Format::bias;
  static constexpr int max_exponent = int{Format::largest >> Format::fraction_bits} - Format::bias + 1;
};

}  // namespace detail
}  // namespace TEGEL_NAMESPACE

// clang-format off
template <> class std::numeric_limits<tegel::f16> : public tegel::detail::StandardLimits<tegel::f16> {};
template <> class std::numeric_limits<tegel::bf16> : public tegel::detail::StandardLimits<tegel::bf16> {};
template <> class std::numeric_limits<tegel::e4m3> : public tegel::detail::StandardLimits<tegel::e4m3> {};
template <> class std::numeric_limits<tegel::e5m2> : public tegel::detail::StandardLimits<tegel::e5m2> {};
// clang-format on
