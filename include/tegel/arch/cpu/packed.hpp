#pragma once

#include "tegel/arch/target.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

template <class Format, Op op>
inline constexpr bool has_half_op = false;

template <class Format, Op op, class Bits>
TEGEL_FN Bits half_op(Bits a, Bits b, Bits c = 0);

// The checker needs plain lanes: clang reports no access of 32 bytes to it.
template <class T, int N, Op op>
inline constexpr bool has_simd_op =
    !cpu_runs_real_threads && std::is_floating_point_v<T> && N != 3 && N * sizeof(T) >= 16 && op <= Op::divide;

template <class T, int N, Op op>
TEGEL_FN void simd_op(T* result, const T* a, const T* b) {
  using Simd [[gnu::vector_size(N * sizeof(T)), gnu::may_alias]] = T;
  const Simd x = *reinterpret_cast<const Simd*>(a);
  const Simd y = *reinterpret_cast<const Simd*>(b);
  Simd& z = *reinterpret_cast<Simd*>(result);
  if constexpr (op == Op::add) z = x + y;
  if constexpr (op == Op::subtract) z = x - y;
  if constexpr (op == Op::multiply) z = x * y;
  if constexpr (op == Op::divide) z = x / y;
}

template <int Bytes>
TEGEL_FN void copy_aligned(void* to, const void* from) {
  __builtin_memcpy(to, from, Bytes);
}

}  // namespace TEGEL_NAMESPACE::detail::arch
