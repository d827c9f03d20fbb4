#pragma once

#include "tegel/arch/target.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

// CUDA overloads each of these for float.
// clang-format off
template <class T> TEGEL_FN T fmin(T a, T b) { return ::fmin(a, b); }
template <class T> TEGEL_FN T fmax(T a, T b) { return ::fmax(a, b); }
template <class T> TEGEL_FN T cbrt(T x) { return ::cbrt(x); }
template <class T> TEGEL_FN T exp(T x) { return ::exp(x); }
template <class T> TEGEL_FN T exp2(T x) { return ::exp2(x); }
template <class T> TEGEL_FN T exp10(T x) { return ::exp10(x); }
template <class T> TEGEL_FN T rsqrt(T x) { return ::rsqrt(x); }
// clang-format on

#define TEGEL_APPROXIMATE(name, instruction)             \
  TEGEL_FN float name(float x) {                         \
    float result;                                        \
    asm(instruction " %0, %1;" : "=f"(result) : "f"(x)); \
    return result;                                       \
  }

TEGEL_APPROXIMATE(fast_exp2, "ex2.approx.ftz.f32")
TEGEL_APPROXIMATE(fast_log2, "lg2.approx.ftz.f32")
TEGEL_APPROXIMATE(fast_sin, "sin.approx.ftz.f32")
TEGEL_APPROXIMATE(fast_cos, "cos.approx.ftz.f32")
TEGEL_APPROXIMATE(fast_tanh, "tanh.approx.f32")
TEGEL_APPROXIMATE(fast_sqrt, "sqrt.approx.ftz.f32")
TEGEL_APPROXIMATE(fast_rsqrt, "rsqrt.approx.ftz.f32")
TEGEL_APPROXIMATE(fast_recip, "rcp.approx.ftz.f32")

#undef TEGEL_APPROXIMATE

TEGEL_FN float exp_of_nonpositive(float x) { return fast_exp2(x * 1.44269504F); }

TEGEL_FN int popcount(std::uint32_t x) { return __popc(x); }
TEGEL_FN int popcount(std::uint64_t x) { return __popcll(x); }
TEGEL_FN int clz(std::uint32_t x) { return __clz(static_cast<int>(x)); }
TEGEL_FN int clz(std::uint64_t x) { return __clzll(static_cast<long long>(x)); }
TEGEL_FN std::int64_t mul_hi(std::int64_t a, std::int64_t b) { return __mul64hi(a, b); }
TEGEL_FN std::uint64_t mul_hi(std::uint64_t a, std::uint64_t b) { return __umul64hi(a, b); }

}  // namespace TEGEL_NAMESPACE::detail::arch
