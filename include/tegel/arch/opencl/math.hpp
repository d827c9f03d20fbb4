#pragma once

#include "tegel/arch/opencl/builtins.hpp"

namespace TEGEL_NAMESPACE::detail::arch {
namespace cl {

[[gnu::const]] TEGEL_DEVICE_ONLY float exp10(float x) __asm__("_Z5exp10f");
[[gnu::const]] TEGEL_DEVICE_ONLY double exp10(double x) __asm__("_Z5exp10d");
[[gnu::const]] TEGEL_DEVICE_ONLY float rsqrt(float x) __asm__("_Z5rsqrtf");
[[gnu::const]] TEGEL_DEVICE_ONLY double rsqrt(double x) __asm__("_Z5rsqrtd");
[[gnu::const]] TEGEL_DEVICE_ONLY std::int64_t mul_hi(std::int64_t a, std::int64_t b) __asm__("_Z6mul_hill");
[[gnu::const]] TEGEL_DEVICE_ONLY std::uint64_t mul_hi(std::uint64_t a, std::uint64_t b) __asm__("_Z6mul_himm");

}  // namespace cl

// OpenCL's fmin and fmax do not order zeros, and its native_ functions have no error bound.
// clang-format off
template <class T> TEGEL_FN T fmin(T a, T b) { return soft_extreme<false>(a, b); }
template <class T> TEGEL_FN T fmax(T a, T b) { return soft_extreme<true>(a, b); }
template <class T> TEGEL_FN T cbrt(T x) { return libm::cbrt(x); }
template <class T> TEGEL_FN T exp(T x) { return libm::exp(x); }
template <class T> TEGEL_FN T exp2(T x) { return libm::exp2(x); }
template <class T> TEGEL_FN T exp10(T x) { return cl::exp10(x); }
template <class T> TEGEL_FN T rsqrt(T x) { return cl::rsqrt(x); }
// clang-format on

TEGEL_FN float fast_exp2(float x) { return exp2(x); }
TEGEL_FN float fast_log2(float x) { return libm::log2(x); }
TEGEL_FN float fast_sin(float x) { return libm::sin(x); }
TEGEL_FN float fast_cos(float x) { return libm::cos(x); }
TEGEL_FN float fast_tanh(float x) { return libm::tanh(x); }
TEGEL_FN float fast_sqrt(float x) { return libm::sqrt(x); }
TEGEL_FN float fast_rsqrt(float x) { return rsqrt(x); }
TEGEL_FN float fast_recip(float x) { return 1 / x; }
TEGEL_FN float exp_of_nonpositive(float x) { return exp(x); }

TEGEL_FN int popcount(std::uint32_t x) { return __builtin_popcount(x); }
TEGEL_FN int popcount(std::uint64_t x) { return __builtin_popcountll(x); }
TEGEL_FN int clz(std::uint32_t x) { return __builtin_clzg(x, 32); }
TEGEL_FN int clz(std::uint64_t x) { return __builtin_clzg(x, 64); }
TEGEL_FN std::int64_t mul_hi(std::int64_t a, std::int64_t b) { return cl::mul_hi(a, b); }
TEGEL_FN std::uint64_t mul_hi(std::uint64_t a, std::uint64_t b) { return cl::mul_hi(a, b); }

}  // namespace TEGEL_NAMESPACE::detail::arch
