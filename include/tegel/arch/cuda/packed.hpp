#pragma once

#include "tegel/arch/float_format.hpp"
#include "tegel/arch/memory.hpp"
#include "tegel/arch/target.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

// The assembler cancels these moves against each other, which it does not do for shifts.
TEGEL_FN std::uint32_t pair_of(std::uint16_t low, std::uint16_t high) {
  std::uint32_t pair;
  asm("mov.b32 %0, {%1, %2};" : "=r"(pair) : "h"(low), "h"(high));
  return pair;
}

TEGEL_FN void unpair(std::uint32_t pair, std::uint16_t& low, std::uint16_t& high) {
  asm("mov.b32 {%0, %1}, %2;" : "=h"(low), "=h"(high) : "r"(pair));
}

template <class Format, Op op>
inline constexpr bool has_half_op = Format::width == 16 && op != Op::divide&& op != Op::other &&
                                    (sm >= 80 || (std::is_same_v<Format, F16> && op <= Op::fma));

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pasted into string literals.
#define TEGEL_HALF_OP(type, reg)                                                                      \
  if constexpr (op == Op::add) asm("add.rn." type " %0, %1, %2;" : "=" reg(d) : reg(a), reg(b));      \
  if constexpr (op == Op::subtract) asm("sub.rn." type " %0, %1, %2;" : "=" reg(d) : reg(a), reg(b)); \
  if constexpr (op == Op::multiply) asm("mul.rn." type " %0, %1, %2;" : "=" reg(d) : reg(a), reg(b)); \
  if constexpr (op == Op::min) asm("min." type " %0, %1, %2;" : "=" reg(d) : reg(a), reg(b));         \
  if constexpr (op == Op::max) asm("max." type " %0, %1, %2;" : "=" reg(d) : reg(a), reg(b));         \
  if constexpr (op == Op::fma) asm("fma.rn." type " %0, %1, %2, %3;" : "=" reg(d) : reg(a), reg(b), reg(c))
// NOLINTEND(bugprone-macro-parentheses)

// An explicit `.rn` keeps the assembler from fusing a product with a sum, so results match the CPU's.
template <class Format, Op op, class Bits>
TEGEL_FN Bits half_op(Bits a, Bits b, [[maybe_unused]] Bits c = 0) {
  constexpr bool pair = sizeof(Bits) == 4;
  Bits d;
  if constexpr (std::is_same_v<Format, BF16> && sm < 90 && op < Op::divide) {
    // Before sm_90 bf16 has only the fused form. Adding -0 keeps the sign of a zero product.
    constexpr auto one = static_cast<Bits>(0x3F803F80U);
    constexpr auto minus_zero = static_cast<Bits>(0x80008000U);
    if constexpr (op == Op::add) d = half_op<BF16, Op::fma>(b, one, a);
    if constexpr (op == Op::subtract) d = half_op<BF16, Op::fma>(b, static_cast<Bits>(one | minus_zero), a);
    if constexpr (op == Op::multiply) d = half_op<BF16, Op::fma>(a, b, minus_zero);
  } else if constexpr (std::is_same_v<Format, BF16> && pair) {
    TEGEL_HALF_OP("bf16x2", "r");
  } else if constexpr (std::is_same_v<Format, BF16>) {
    TEGEL_HALF_OP("bf16", "h");
  } else if constexpr (pair) {
    TEGEL_HALF_OP("f16x2", "r");
  } else {
    TEGEL_HALF_OP("f16", "h");
  }
  return d;
}

#undef TEGEL_HALF_OP

template <class T, int N, Op op>
inline constexpr bool has_simd_op = false;

template <class T, int N, Op op>
TEGEL_FN void simd_op(T* result, const T* a, const T* b);

template <int Bytes, class T>
TEGEL_FN void copy_aligned(T* to, const T* from) {
  using Word = Access<(Bytes < 16 ? Bytes : 16)>;
  TEGEL_UNROLL
  for (unsigned i = 0; i < Bytes / sizeof(Word); ++i)
    reinterpret_cast<Word*>(to)[i] = reinterpret_cast<const Word*>(from)[i];
}

}  // namespace TEGEL_NAMESPACE::detail::arch
