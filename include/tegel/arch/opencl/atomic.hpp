#pragma once

#include "tegel/arch/atomic_kinds.hpp"
#include "tegel/arch/opencl/builtins.hpp"

namespace TEGEL_NAMESPACE::detail::arch {
namespace cl {

// SPIR-V's instructions, with the values of its Scope and Memory Semantics operands. As on CUDA, an ordered operation
// is a relaxed one with a fence before it to release, and after it to acquire.
inline constexpr int device_scope = 1;
inline constexpr int relaxed = 0;
inline constexpr int acquire_release_all_memory = 0x308;
inline constexpr int sequential_all_memory = 0x310;

TEGEL_DEVICE_ONLY void memory_barrier(int scope, int semantics) __asm__("_Z21__spirv_MemoryBarrierii");

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and string literals.
#define TEGEL_UPDATE(name, T, mangled, code) \
  TEGEL_DEVICE_ONLY T name(T*, int, int, T) __asm__("_Z" mangled "PU3AS4" code "ii" code)
#define TEGEL_UNSIGNED_ATOMICS(T, code)                                                                   \
  TEGEL_DEVICE_ONLY T load(const T*, int, int) __asm__("_Z18__spirv_AtomicLoadPU3AS4" code "ii");         \
  TEGEL_DEVICE_ONLY void store(T*, int, int, T) __asm__("_Z19__spirv_AtomicStorePU3AS4" code "ii" code);  \
  TEGEL_DEVICE_ONLY T swap_if(T*, int, int, int, T,                                                       \
                              T) __asm__("_Z29__spirv_AtomicCompareExchangePU3AS4" code "iii" code code); \
  TEGEL_UPDATE(add, T, "18__spirv_AtomicIAdd", code);                                                     \
  TEGEL_UPDATE(exchange, T, "22__spirv_AtomicExchange", code);                                            \
  TEGEL_UPDATE(bit_and, T, "17__spirv_AtomicAnd", code);                                                  \
  TEGEL_UPDATE(bit_or, T, "16__spirv_AtomicOr", code);                                                    \
  TEGEL_UPDATE(bit_xor, T, "17__spirv_AtomicXor", code);                                                  \
  TEGEL_UPDATE(min, T, "18__spirv_AtomicUMin", code);                                                     \
  TEGEL_UPDATE(max, T, "18__spirv_AtomicUMax", code)
#define TEGEL_SIGNED_ATOMICS(T, code)                 \
  TEGEL_UPDATE(min, T, "18__spirv_AtomicSMin", code); \
  TEGEL_UPDATE(max, T, "18__spirv_AtomicSMax", code)
// NOLINTEND(bugprone-macro-parentheses)

TEGEL_UNSIGNED_ATOMICS(std::uint32_t, "j");
TEGEL_UNSIGNED_ATOMICS(std::uint64_t, "m");
TEGEL_SIGNED_ATOMICS(std::int32_t, "i");
TEGEL_SIGNED_ATOMICS(std::int64_t, "l");

#undef TEGEL_SIGNED_ATOMICS
#undef TEGEL_UNSIGNED_ATOMICS
#undef TEGEL_UPDATE

/// OpenCL has no atomics of 16 bits, so those work on the word that holds them.
struct HalfWord {
  std::uint32_t* word;
  unsigned shift;

  TEGEL_DEVICE_ONLY explicit HalfWord(const std::uint16_t* target) {
    const auto upper = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(target) / 2 % 2);
    word = reinterpret_cast<std::uint32_t*>(const_cast<std::uint16_t*>(target) - upper);
    shift = 16 * upper;
  }
};

TEGEL_DEVICE_ONLY inline std::uint16_t load(const std::uint16_t* target, int scope, int semantics) {
  const HalfWord half(target);
  return static_cast<std::uint16_t>(load(half.word, scope, semantics) >> half.shift);
}

TEGEL_DEVICE_ONLY inline std::uint16_t swap_if(std::uint16_t* target, int scope, int equal, int unequal,
                                               std::uint16_t desired, std::uint16_t expected) {
  const HalfWord half(target);
  const std::uint32_t flips = static_cast<std::uint32_t>(desired ^ expected) << half.shift;
  for (std::uint32_t seen = load(half.word, scope, unequal);;) {
    const auto found = static_cast<std::uint16_t>(seen >> half.shift);
    if (found != expected) return found;
    const std::uint32_t old = swap_if(half.word, scope, equal, unequal, seen ^ flips, seen);
    if (old == seen) return found;
    seen = old;
  }
}

TEGEL_DEVICE_ONLY inline void store(std::uint16_t* target, int scope, int semantics, std::uint16_t bits) {
  std::uint16_t seen = 0;
  while (swap_if(target, scope, semantics, relaxed, bits, seen) != seen) seen = load(target, scope, relaxed);
}

}  // namespace cl

TEGEL_FN void fence() { cl::memory_barrier(cl::device_scope, cl::acquire_release_all_memory); }
TEGEL_FN void sequential_fence() { cl::memory_barrier(cl::device_scope, cl::sequential_all_memory); }
TEGEL_FN void poll() { tegel_meet(cl::Meeting::poll, 0, 0); }

template <class Bits>
TEGEL_FN Bits atomic_load(const Bits* target, MemoryOrder order) {
  const Bits bits = cl::load(target, cl::device_scope, cl::relaxed);
  if (acquires(order)) fence();
  return bits;
}

template <class Bits>
TEGEL_FN void atomic_store(Bits* target, Bits bits, MemoryOrder order) {
  if (releases(order)) fence();
  cl::store(target, cl::device_scope, cl::relaxed, bits);
}

template <class Bits>
TEGEL_FN Bits atomic_compare_exchange(Bits* target, Bits expected, Bits desired, MemoryOrder order) {
  if (releases(order)) fence();
  const Bits old = cl::swap_if(target, cl::device_scope, cl::relaxed, cl::relaxed, desired, expected);
  if (acquires(order)) fence();
  return old;
}

template <Update How, class T>
inline constexpr bool has_atomic = sizeof(T) >= 4 && std::is_integral_v<T>;

template <Update How, class T>
TEGEL_FN T atomic_update(T* target, T operand, MemoryOrder order) {
  using Unsigned = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  constexpr bool is_signed = std::is_signed_v<T> && (How == Update::min || How == Update::max);
  using Word = std::conditional_t<is_signed, std::make_signed_t<Unsigned>, Unsigned>;
  Word* const word = reinterpret_cast<Word*>(target);
  Word value = static_cast<Word>(operand);
  if (releases(order)) fence();
  if constexpr (How == Update::add) value = cl::add(word, cl::device_scope, cl::relaxed, value);
  if constexpr (How == Update::min) value = cl::min(word, cl::device_scope, cl::relaxed, value);
  if constexpr (How == Update::max) value = cl::max(word, cl::device_scope, cl::relaxed, value);
  if constexpr (How == Update::bit_and) value = cl::bit_and(word, cl::device_scope, cl::relaxed, value);
  if constexpr (How == Update::bit_or) value = cl::bit_or(word, cl::device_scope, cl::relaxed, value);
  if constexpr (How == Update::bit_xor) value = cl::bit_xor(word, cl::device_scope, cl::relaxed, value);
  if constexpr (How == Update::exchange) value = cl::exchange(word, cl::device_scope, cl::relaxed, value);
  if (acquires(order)) fence();
  return static_cast<T>(value);
}

}  // namespace TEGEL_NAMESPACE::detail::arch
