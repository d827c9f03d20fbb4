#pragma once

#include <cstring>

#include "tegel/arch/target.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

// The compiler answers these itself wherever it can trace the pointer.
TEGEL_FN bool is_shared(const void* address) { return __isShared(address) != 0; }
TEGEL_FN bool is_global(const void* address) { return __isGlobal(address) != 0; }

TEGEL_FN unsigned shared_address(const void* address) {
  return static_cast<unsigned>(__cvta_generic_to_shared(address));
}

/// The built-in type that moves `Bytes` bytes in one instruction.
template <int Bytes>
using Access = std::conditional_t<
    Bytes == 16, uint4,
    std::conditional_t<Bytes == 8, uint2,
                       std::conditional_t<Bytes == 4, unsigned, std::conditional_t<Bytes == 2, unsigned short, char>>>>;

template <int Bytes>
TEGEL_FN void load_aligned(void* value, const void* memory) {
  const Access<Bytes> bits = *static_cast<const Access<Bytes>*>(memory);
  std::memcpy(value, &bits, Bytes);
}

/// Two words as one integer. Written with shifts it would be taken apart again, at the cost of real instructions.
TEGEL_FN std::uint64_t joined(unsigned low, unsigned high) {
  std::uint64_t both;
  asm("mov.b64 %0, {%1, %2};" : "=l"(both) : "r"(low), "r"(high));
  return both;
}

// nvcc often splits the store of a uint2 or a uint4 into words, but never that of one wide integer.
template <int Bytes>
TEGEL_FN void store_aligned(void* memory, const void* value) {
  Access<Bytes> bits;
  std::memcpy(&bits, value, Bytes);
  if constexpr (Bytes == 16) {
    *static_cast<__uint128_t*>(memory) = __uint128_t{joined(bits.z, bits.w)} << 64 | joined(bits.x, bits.y);
  } else if constexpr (Bytes == 8) {
    *static_cast<std::uint64_t*>(memory) = joined(bits.x, bits.y);
  } else {
    *static_cast<Access<Bytes>*>(memory) = bits;
  }
}

// The empty statements keep the compiler from moving the load across stores.
template <bool Streaming, class T>
TEGEL_FN T load_hinted(const T* memory) {
  const auto* const from = reinterpret_cast<const Access<sizeof(T)>*>(memory);
  asm volatile("" ::: "memory");
  const Access<sizeof(T)> bits = Streaming ? __ldcs(from) : __ldcg(from);
  asm volatile("" ::: "memory");
  T value;
  std::memcpy(&value, &bits, sizeof(T));
  return value;
}

template <bool Streaming, class T>
TEGEL_FN void store_hinted(T* memory, const T& value) {
  Access<sizeof(T)> bits;
  std::memcpy(&bits, &value, sizeof(T));
  auto* const to = reinterpret_cast<Access<sizeof(T)>*>(memory);
  Streaming ? __stcs(to, bits) : __stcg(to, bits);
}

inline constexpr bool has_async_copy = sm >= 80;

// Only 16-byte copies can bypass L1.
template <int Bytes>
TEGEL_FN void copy_async(void* shared, const void* global) {
  const std::size_t source = __cvta_generic_to_global(global);
  if constexpr (Bytes == 16) {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(shared_address(shared)), "l"(source)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared_address(shared)), "l"(source), "n"(Bytes)
                 : "memory");
  }
}

template <int Bytes>
TEGEL_FN void copy_async(void* shared, const void* global, int valid_bytes) {
  const std::size_t source = __cvta_generic_to_global(global);
  if constexpr (Bytes == 16) {
    asm volatile("{ .reg .pred p; setp.eq.s32 p, %2, 0; cp.async.cg.shared.global.L2::128B [%0], [%1], 16, p; }" ::"r"(
                     shared_address(shared)),
                 "l"(source), "r"(valid_bytes)
                 : "memory");
  } else {
    asm volatile("{ .reg .pred p; setp.eq.s32 p, %3, 0; cp.async.ca.shared.global [%0], [%1], %2, p; }" ::"r"(
                     shared_address(shared)),
                 "l"(source), "n"(Bytes), "r"(valid_bytes)
                 : "memory");
  }
}

TEGEL_FN void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

template <int Pending>
TEGEL_FN void wait_copies() {
  if constexpr (has_async_copy) asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

}  // namespace TEGEL_NAMESPACE::detail::arch
