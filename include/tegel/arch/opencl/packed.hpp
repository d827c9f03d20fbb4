#pragma once

#include "tegel/arch/opencl/memory.hpp"

// Drivers vectorise across threads, so lanes stay plain.
namespace TEGEL_NAMESPACE::detail::arch {

template <class Format, Op op>
inline constexpr bool has_half_op = false;
template <class T, int N, Op op>
inline constexpr bool has_simd_op = false;

template <class Format, Op op, class Bits>
TEGEL_FN Bits half_op(Bits a, Bits b, Bits c = 0);
template <class T, int N, Op op>
TEGEL_FN void simd_op(T* result, const T* a, const T* b);

TEGEL_FN std::uint32_t pair_of(std::uint16_t low, std::uint16_t high) { return low | std::uint32_t{high} << 16; }

TEGEL_FN void unpair(std::uint32_t pair, std::uint16_t& low, std::uint16_t& high) {
  low = static_cast<std::uint16_t>(pair);
  high = static_cast<std::uint16_t>(pair >> 16);
}

template <int Bytes, class T>
TEGEL_FN void copy_aligned(T* to, const T* from) {
  __builtin_memcpy(reinterpret_cast<Aligned<Bytes>*>(to), reinterpret_cast<const Aligned<Bytes>*>(from), Bytes);
}

}  // namespace TEGEL_NAMESPACE::detail::arch
