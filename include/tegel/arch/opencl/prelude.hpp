#pragma once

// Both passes of an OpenCL build read this before the program. It gives kernels the parts of the C library that they
// have under nvcc; the standard headers then take these into namespace std.
#ifdef __HIP_DEVICE_COMPILE__
#define TEGEL_OPENCL_DEVICE
// SPIR-V lacks this type. The host's intrinsics name it, and <random> includes them. Those that compute in it
// would crash clang, and are left out by their headers' guards.
#define __bf16 short
#define __AVX512BF16INTRIN_H
#define __AVX512VLBF16INTRIN_H
#define __AVXNECONVERTINTRIN_H
#endif

__attribute__((device)) inline void* memcpy(void* to, const void* from, __SIZE_TYPE__ bytes) {
  return __builtin_memcpy(to, from, bytes);
}
__attribute__((device)) inline void* memset(void* to, int byte, __SIZE_TYPE__ bytes) {
  return __builtin_memset(to, byte, bytes);
}
__attribute__((device)) inline int abs(int x) { return x < 0 ? -x : x; }
__attribute__((device)) inline long abs(long x) { return x < 0 ? -x : x; }
__attribute__((device)) inline long long abs(long long x) { return x < 0 ? -x : x; }

// The kernel compiler binds these to the driver's functions.
#define TEGEL_DECLARE(name, ...)                                        \
  extern "C" __attribute__((device)) double name(__VA_ARGS__) noexcept; \
  extern "C" __attribute__((device)) float name##f
#define TEGEL_UNARY(name) TEGEL_DECLARE(name, double)(float) noexcept;
#define TEGEL_BINARY(name) TEGEL_DECLARE(name, double, double)(float, float) noexcept;
#include "tegel/arch/opencl/libm.inc"
TEGEL_DECLARE(fma, double, double, double)(float, float, float) noexcept;
TEGEL_DECLARE(ldexp, double, int)(float, int) noexcept;
#undef TEGEL_BINARY
#undef TEGEL_UNARY
#undef TEGEL_DECLARE

// On a double, the C library's names come before Tegel's.
__attribute__((device)) inline void sincos(double x, double* sine, double* cosine) noexcept {
  *sine = sin(x);
  *cosine = cos(x);
}
__attribute__((device)) inline double modf(double x, double* whole) noexcept {
  *whole = trunc(x);
  return copysign(x == *whole ? 0 : x - *whole, x);
}
