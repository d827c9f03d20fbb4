#pragma once

#include "tegel/arch/atomic_kinds.hpp"
#include "tegel/arch/cuda/stop.hpp"

// An ordered operation is a relaxed one with a fence before it to release, and after it to acquire.
namespace TEGEL_NAMESPACE::detail::arch {

TEGEL_FN void fence() { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }
TEGEL_FN void sequential_fence() { asm volatile("fence.sc.gpu;" ::: "memory"); }

// One poll in 256 asks, by the clock.
TEGEL_FN void poll() {
  if ((cycles() & 0xff000) == 0) end_if_launch_stopped();
}

template <class Bits>
TEGEL_FN Bits atomic_load(const Bits* target, MemoryOrder order) {
  Bits bits;
  if constexpr (sizeof(Bits) == 2) asm volatile("ld.relaxed.gpu.b16 %0, [%1];" : "=h"(bits) : "l"(target) : "memory");
  if constexpr (sizeof(Bits) == 4) asm volatile("ld.relaxed.gpu.b32 %0, [%1];" : "=r"(bits) : "l"(target) : "memory");
  if constexpr (sizeof(Bits) == 8) asm volatile("ld.relaxed.gpu.b64 %0, [%1];" : "=l"(bits) : "l"(target) : "memory");
  if (acquires(order)) fence();
  return bits;
}

template <class Bits>
TEGEL_FN void atomic_store(Bits* target, Bits bits, MemoryOrder order) {
  if (releases(order)) fence();
  if constexpr (sizeof(Bits) == 2) asm volatile("st.relaxed.gpu.b16 [%0], %1;" ::"l"(target), "h"(bits) : "memory");
  if constexpr (sizeof(Bits) == 4) asm volatile("st.relaxed.gpu.b32 [%0], %1;" ::"l"(target), "r"(bits) : "memory");
  if constexpr (sizeof(Bits) == 8) asm volatile("st.relaxed.gpu.b64 [%0], %1;" ::"l"(target), "l"(bits) : "memory");
}

/// The type of T's size and sign that CUDA's atomics take.
template <class T>
using AtomicWord = std::conditional_t<!std::is_integral_v<T> || sizeof(T) < 8, T,
                                      std::conditional_t<std::is_signed_v<T>, long long, unsigned long long>>;

template <class Bits>
TEGEL_FN Bits atomic_compare_exchange(Bits* target, Bits expected, Bits desired, MemoryOrder order) {
  using Word = AtomicWord<Bits>;
  if (releases(order)) fence();
  const Bits old = atomicCAS(reinterpret_cast<Word*>(target), Word{expected}, Word{desired});
  if (acquires(order)) fence();
  return old;
}

template <Update How, class T>
inline constexpr bool has_atomic = sizeof(T) >= 4 &&
                                   (std::is_integral_v<T> || (std::is_floating_point_v<T> && How == Update::add));

template <Update How, class T>
TEGEL_FN T atomic_update(T* target, T operand, MemoryOrder order) {
  // Only min and max depend on the sign, and only they take a signed 64-bit word.
  constexpr bool as_unsigned = std::is_integral_v<T> && sizeof(T) == 8 && How != Update::min && How != Update::max;
  using Word = std::conditional_t<as_unsigned, unsigned long long, AtomicWord<T>>;
  Word* const word = reinterpret_cast<Word*>(target);
  Word value = static_cast<Word>(operand);
  if (releases(order)) fence();
  if constexpr (How == Update::add) value = atomicAdd(word, value);
  if constexpr (How == Update::min) value = atomicMin(word, value);
  if constexpr (How == Update::max) value = atomicMax(word, value);
  if constexpr (How == Update::bit_and) value = atomicAnd(word, value);
  if constexpr (How == Update::bit_or) value = atomicOr(word, value);
  if constexpr (How == Update::bit_xor) value = atomicXor(word, value);
  if constexpr (How == Update::exchange) value = atomicExch(word, value);
  if (acquires(order)) fence();
  return static_cast<T>(value);
}

}  // namespace TEGEL_NAMESPACE::detail::arch
