#pragma once

#include <cstring>

#include "tegel/arch/target.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

template <class Format, Op op>
inline constexpr bool has_half_op = false;

template <class Format, Op op, class Bits>
TEGEL_FN Bits half_op(Bits a, Bits b, Bits c = 0);

TEGEL_FN std::uint32_t pair_of(std::uint16_t low, std::uint16_t high) { return low | std::uint32_t{high} << 16; }

TEGEL_FN void unpair(std::uint32_t pair, std::uint16_t& low, std::uint16_t& high) {
  low = static_cast<std::uint16_t>(pair);
  high = static_cast<std::uint16_t>(pair >> 16);
}

// The checker needs plain lanes: clang reports no access of 32 bytes to it.
template <class T, int N, Op op>
inline constexpr bool has_simd_op =
    !cpu_runs_real_threads && std::is_floating_point_v<T> && N != 3 && N * sizeof(T) >= 16 && op <= Op::divide;

template <class T, int N, Op op>
TEGEL_FN void simd_op(T* result, const T* a, const T* b) {
#ifdef __clang__
#pragma clang fp contract(fast)  // by default clang fuses within one expression only, and so never across operators
#endif
  using Simd [[gnu::vector_size(N * sizeof(T)), gnu::may_alias]] = T;
  const Simd x = *reinterpret_cast<const Simd*>(a);
  const Simd y = *reinterpret_cast<const Simd*>(b);
  Simd& z = *reinterpret_cast<Simd*>(result);
  if constexpr (op == Op::add) z = x + y;
  if constexpr (op == Op::subtract) z = x - y;
  if constexpr (op == Op::multiply) z = x * y;
  if constexpr (op == Op::divide) z = x / y;
}

template <int Bytes, class T>
TEGEL_FN void copy_aligned(T* to, const T* from) {
  if constexpr (Bytes >= 16 && !cpu_runs_real_threads) {
    using Lane = std::conditional_t<std::is_arithmetic_v<T> && sizeof(T) <= 8, T,
                                    std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint8_t>>;
    using Simd [[gnu::vector_size(Bytes), gnu::may_alias]] = Lane;
    *reinterpret_cast<Simd*>(to) = *reinterpret_cast<const Simd*>(from);
  } else if constexpr (is_checked) {
    std::memcpy(static_cast<void*>(to), from, Bytes);  // the built-in could be expanded where the checker cannot see it
  } else {
    __builtin_memcpy(static_cast<void*>(to), from, Bytes);
  }
}

}  // namespace TEGEL_NAMESPACE::detail::arch
