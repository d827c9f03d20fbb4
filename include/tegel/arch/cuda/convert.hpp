#pragma once

#include "tegel/arch/float_format.hpp"
#include "tegel/arch/packed.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

/// Whether one instruction narrows two floats. It puts its first operand in the high half.
template <class Format>
inline constexpr bool narrows_pairs = sm >= (Format::width == 8 ? 89 : 80);

template <class Format>
TEGEL_FN float widen(typename Format::Bits bits) {
  if constexpr (std::is_same_v<Format, F16>) {
    float result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(bits));
    return result;
  } else if constexpr (std::is_same_v<Format, E5M2>) {
    return widen<F16>(static_cast<std::uint16_t>(bits << 8));
  } else if constexpr (std::is_same_v<Format, E4M3> && sm >= 89) {
    std::uint32_t halves;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(std::uint16_t{bits}));
    return widen<F16>(static_cast<std::uint16_t>(halves));
  } else {
    return soft_widen<Format>(bits);
  }
}

template <class Format>
TEGEL_FN typename Format::Bits narrow(float x);

template <class Format>
TEGEL_FN void narrow_pair(float a, float b, typename Format::Bits& first, typename Format::Bits& second) {
  if constexpr (!narrows_pairs<Format>) {
    first = narrow<Format>(a);
    second = narrow<Format>(b);
  } else {
    std::conditional_t<Format::width == 8, std::uint16_t, std::uint32_t> pair;
    if constexpr (std::is_same_v<Format, F16>) {
      asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(b), "f"(a));
    } else if constexpr (std::is_same_v<Format, BF16>) {
      asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(b), "f"(a));
    } else if constexpr (std::is_same_v<Format, E4M3>) {
      asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(b), "f"(a));
    } else {
      asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(b), "f"(a));
      // The instruction has no form that keeps infinity, whose encoding follows that of the largest value.
      const auto infinite = [](float x) { return int{(bits_of(x) & ~float_sign) == float_infinity}; };
      pair = static_cast<std::uint16_t>(pair + infinite(a) + 256 * infinite(b));
    }
    if constexpr (Format::width == 16) {
      unpair(pair, first, second);
    } else {
      first = static_cast<std::uint8_t>(pair);
      second = static_cast<std::uint8_t>(pair >> 8);
    }
  }
}

template <class Format>
TEGEL_FN typename Format::Bits narrow(float x) {
  typename Format::Bits result;
  if constexpr (std::is_same_v<Format, F16>) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result) : "f"(x));
  } else if constexpr (!narrows_pairs<Format>) {
    result = soft_narrow<Format>(x);
  } else if constexpr (std::is_same_v<Format, BF16>) {
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result) : "f"(x));
  } else {
    typename Format::Bits unused;
    narrow_pair<Format>(x, 0, result, unused);
  }
  return result;
}

// cvt.rna.tf32.f32 expands to several machine instructions too, and leaves a NaN whose payload lies in the dropped
// bits to be read as infinity.
TEGEL_FN float round_to_tf32(float x) { return soft_round_to_tf32(x); }

// The instructions for doubles and for 64-bit results turn NaN into the sign bit, and not into 0.
template <class I, class F>
TEGEL_FN I truncate(F x) {
  if constexpr (std::is_same_v<F, float> && sizeof(I) == 4) {
    return std::is_signed_v<I> ? static_cast<I>(__float2int_rz(x)) : static_cast<I>(__float2uint_rz(x));
  } else {
    return soft_truncate<I>(x);
  }
}

}  // namespace TEGEL_NAMESPACE::detail::arch
