#pragma once

#include <cstdint>
#include <type_traits>

#include "tegel/base/macros.hpp"

// The narrow floating-point formats, and their conversions in plain integer code. Nothing here branches, so loops of
// these functions vectorise. GPUs use them in constant expressions and wherever they lack an instruction.
namespace TEGEL_NAMESPACE::detail::arch {

template <int ExponentBits, int FractionBits, bool HasInfinity = true>
struct FloatFormat {
  static constexpr int width = 1 + ExponentBits + FractionBits;
  using Bits = std::conditional_t<width == 8, std::uint8_t, std::uint16_t>;

  static constexpr int fraction_bits = FractionBits;
  static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
  static constexpr bool has_infinity = HasInfinity;
  static constexpr std::uint32_t sign = 1U << (width - 1);
  static constexpr std::uint32_t nan = sign - 1;
  static constexpr std::uint32_t largest = (HasInfinity ? sign - (1U << FractionBits) : nan) - 1;
  /// What too large a finite magnitude becomes: infinity in 16 bits, and the largest finite value in 8.
  static constexpr std::uint32_t overflow = width == 8 ? largest : largest + 1;
};

struct F16 : FloatFormat<5, 10> {};
struct BF16 : FloatFormat<8, 7> {};
struct E4M3 : FloatFormat<4, 3, false> {};
struct E5M2 : FloatFormat<5, 2> {};

inline constexpr std::uint32_t float_sign = 0x80000000U;
inline constexpr std::uint32_t float_infinity = 0x7F800000U;

TEGEL_FN constexpr std::uint32_t bits_of(float x) { return __builtin_bit_cast(std::uint32_t, x); }
TEGEL_FN constexpr float float_of(std::uint32_t bits) { return __builtin_bit_cast(float, bits); }

/// `condition ? a : b`. Given a real branch, g++ moves floating-point work into its arms and then cannot vectorise it.
template <class Bits>
TEGEL_FN constexpr Bits blend(bool condition, Bits a, Bits b) {
  return b ^ ((a ^ b) & (Bits{0} - Bits{condition}));
}

/// The value of `bits`, exactly.
template <class Format>
TEGEL_FN constexpr float soft_widen(typename Format::Bits bits) {
  constexpr int shift = 23 - Format::fraction_bits;
  if constexpr (Format::bias == 127) {
    return float_of(std::uint32_t{bits} << shift);
  } else {
    constexpr std::uint32_t rebias = (127U - Format::bias) << 23;
    constexpr std::uint32_t least_normal = rebias + (1U << 23);
    const std::uint32_t magnitude = bits & ~Format::sign;
    const std::uint32_t fields = magnitude << shift;
    // A subnormal is read with a leading one, which is then subtracted.
    const std::uint32_t subnormal = bits_of(float_of(fields + least_normal) - float_of(least_normal));
    const std::uint32_t finite = blend(fields < (1U << 23), subnormal, fields + rebias);
    const std::uint32_t special = blend(magnitude > Format::largest, float_infinity, 0U);
    return float_of(finite | special | ((bits & Format::sign) << (32 - Format::width)));
  }
}

/// The value nearest to `x`, with ties to even.
template <class Format>
TEGEL_FN constexpr typename Format::Bits soft_narrow(float x) {
  constexpr int shift = 23 - Format::fraction_bits;
  constexpr std::uint32_t rebias = (127U - Format::bias) << 23;
  const std::uint32_t magnitude = bits_of(x) & ~float_sign;
  std::uint32_t result = (magnitude - rebias + (1U << (shift - 1)) - 1 + ((magnitude >> shift) & 1)) >> shift;
  if constexpr (Format::bias != 127) {
    // Floats beside `anchor` lie one subnormal step apart, so adding it does the rounding.
    constexpr std::uint32_t least_normal = rebias + (1U << 23);
    constexpr std::uint32_t anchor = least_normal + (std::uint32_t{shift} << 23);
    const bool tiny = magnitude < least_normal;
    const std::uint32_t subnormal = bits_of(float_of(blend(tiny, magnitude, 0U)) + float_of(anchor)) - anchor;
    result = blend(tiny, subnormal, result < Format::overflow ? result : Format::overflow);
  }
  if constexpr (Format::width == 8 && Format::has_infinity) result += std::uint32_t{magnitude == float_infinity};
  result = blend(magnitude > float_infinity, Format::nan, result);
  return static_cast<typename Format::Bits>(result | ((bits_of(x) & float_sign) >> (32 - Format::width)));
}

/// The bits of `x` as a double, for devices that have no doubles.
TEGEL_FN constexpr std::uint64_t double_bits_of(float x) {
  const bool tiny = (bits_of(x) & float_infinity) == 0;
  const std::uint32_t magnitude = bits_of(tiny ? x * 0x1p24F : x) & ~float_sign;
  const std::uint64_t rebias = magnitude >= float_infinity ? 2047 - 255 : 1023 - 127 - (tiny ? 24 : 0);
  const std::uint64_t fields = magnitude == 0 ? 0 : (std::uint64_t{magnitude} << 29) + (rebias << 52);
  return std::uint64_t{bits_of(x) & float_sign} << 32 | fields;
}

TEGEL_FN constexpr float soft_round_to_tf32(float x) {
  constexpr std::uint32_t dropped = (1U << 13) - 1;
  const std::uint32_t bits = bits_of(x);
  const bool is_nan = (bits & ~float_sign) > float_infinity;
  // A NaN is made quiet, so that it is still one in the bits that remain.
  return float_of(blend(is_nan, bits | (1U << 22), bits + (1U << 12)) & ~dropped);
}

}  // namespace TEGEL_NAMESPACE::detail::arch
