#pragma once

#ifdef __CUDA_ARCH__
#include "tegel/arch/cuda/memory.hpp"
#elif defined(TEGEL_OPENCL_DEVICE)
#include "tegel/arch/opencl/memory.hpp"
#else
#include "tegel/arch/cpu/memory.hpp"
#endif

namespace TEGEL_NAMESPACE::detail::arch {

/// Whether `copy_async` takes a run of elements. A single one is aligned only as its type is.
template <class T, int Count>
inline constexpr bool copies_async = has_async_copy &&
                                     (Count * sizeof(T) == 4 || Count * sizeof(T) == 8 || Count * sizeof(T) == 16) &&
                                     (Count > 1 || alignof(T) == sizeof(T));

/// The same address. A GPU's compiler no longer sees how it was computed, and so adds offsets to it as written.
TEGEL_FN const char* opaque(const void* address) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(address));
#endif
  return static_cast<const char*>(address);
}

// One access to global memory that is `Streaming`, or else passes L1 by. Only CUDA has them.
#ifndef __CUDA_ARCH__
template <bool Streaming, class T>
TEGEL_FN T load_hinted(const T* memory);
template <bool Streaming, class T>
TEGEL_FN void store_hinted(T* memory, const T& value);
#endif

/// Asks the L2 cache for bytes that will soon be used. They need not exist.
TEGEL_FN void prefetch([[maybe_unused]] const void* start, [[maybe_unused]] int bytes) {
#ifdef __CUDA_ARCH__
  for (int i = 0; i < bytes; i += 64) asm volatile("prefetch.L2 [%0];" ::"l"(static_cast<const char*>(start) + i));
#elif !defined(TEGEL_DEVICE_PASS)
  for (int i = 0; i < bytes; i += 64) __builtin_prefetch(static_cast<const char*>(start) + i, 0, 2);
#endif
}

#if defined(__x86_64__) && !defined(TEGEL_DEVICE_PASS) && !defined(__CUDACC__) && !defined(TEGEL_CHECKED)
/// Fills an aligned cache line without reading it first, and leaves it out of the caches.
TEGEL_FN void stream_line(unsigned char* to, const unsigned char* from) {
#ifdef __AVX__
  using Part = long long __attribute__((vector_size(32), may_alias));
#else
  using Part = long long __attribute__((vector_size(16), may_alias));
#endif
  for (unsigned i = 0; i < 64; i += sizeof(Part)) {
    Part part;
    __builtin_memcpy(&part, from + i, sizeof part);
#ifdef __AVX__
    asm("vmovntdq %1, %0" : "=m"(*reinterpret_cast<Part*>(to + i)) : "x"(part));
#else
    asm("movntdq %1, %0" : "=m"(*reinterpret_cast<Part*>(to + i)) : "x"(part));
#endif
  }
}

/// Orders the streamed lines before later stores.
TEGEL_FN void fence_streams() { asm volatile("sfence" ::: "memory"); }
#else
TEGEL_FN void stream_line(unsigned char* to, const unsigned char* from) {
  for (int i = 0; i < 64; ++i) to[i] = from[i];
}
TEGEL_FN void fence_streams() {}
#endif

}  // namespace TEGEL_NAMESPACE::detail::arch
