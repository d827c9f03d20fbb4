#pragma once

// The C library's functions on float and double, as libm::sin and so on, and these:
//
//   fmin(a, b), fmax(a, b)                skip a NaN, and order -0 below +0
//   cbrt, exp, exp2, exp10, rsqrt         on float and double, within OpenCL's limits
//   fast_exp2, fast_log2, fast_sin, fast_cos, fast_tanh, fast_sqrt, fast_rsqrt, fast_recip      on float
//   exp_of_nonpositive(x)                 on float, as fast_exp2 of x / ln 2, and cheaper on the CPU
//   popcount(x), clz(x)                   on std::uint32_t and std::uint64_t; clz(0) is the width
//   mul_hi(a, b)                          on std::int64_t and std::uint64_t

#include "tegel/arch/float_format.hpp"
#include "tegel/arch/target.hpp"

#ifdef __CUDA_ARCH__
#define TEGEL_LIBM_NAME(name) ::name
#define TEGEL_LIBM_LONG(name) ::name
#else
#define TEGEL_LIBM_NAME(name) __builtin_##name  // needs no <cmath>, which is slow to parse
#define TEGEL_LIBM_LONG(name) __builtin_##name##l
#endif

#define TEGEL_LIBM(name)                           \
  template <class T, class... Rest>                \
  TEGEL_FN T name(T x, Rest... rest) {             \
    if constexpr (std::is_same_v<T, float>)        \
      return TEGEL_LIBM_NAME(name##f)(x, rest...); \
    else if constexpr (std::is_same_v<T, double>)  \
      return TEGEL_LIBM_NAME(name)(x, rest...);    \
    else                                           \
      return TEGEL_LIBM_LONG(name)(x, rest...);    \
  }

namespace TEGEL_NAMESPACE::detail::arch {
namespace libm {

// clang-format off
TEGEL_LIBM(acos) TEGEL_LIBM(acosh) TEGEL_LIBM(asin) TEGEL_LIBM(asinh) TEGEL_LIBM(atan) TEGEL_LIBM(atan2)
TEGEL_LIBM(atanh) TEGEL_LIBM(cbrt) TEGEL_LIBM(ceil) TEGEL_LIBM(copysign) TEGEL_LIBM(cos) TEGEL_LIBM(cosh)
TEGEL_LIBM(erf) TEGEL_LIBM(erfc) TEGEL_LIBM(exp) TEGEL_LIBM(exp2) TEGEL_LIBM(expm1) TEGEL_LIBM(fabs)
TEGEL_LIBM(floor) TEGEL_LIBM(fma) TEGEL_LIBM(fmod) TEGEL_LIBM(frexp) TEGEL_LIBM(hypot) TEGEL_LIBM(ldexp)
TEGEL_LIBM(lgamma) TEGEL_LIBM(log) TEGEL_LIBM(log10) TEGEL_LIBM(log1p) TEGEL_LIBM(log2) TEGEL_LIBM(pow)
TEGEL_LIBM(remainder) TEGEL_LIBM(rint) TEGEL_LIBM(round) TEGEL_LIBM(sin) TEGEL_LIBM(sinh) TEGEL_LIBM(sqrt)
TEGEL_LIBM(tan) TEGEL_LIBM(tanh) TEGEL_LIBM(tgamma) TEGEL_LIBM(trunc)
// clang-format on

}  // namespace libm

/// fmax or fmin in a form that vectorises, and that constant expressions can use.
template <bool Greater, class T>
TEGEL_FN constexpr T soft_extreme(T a, T b) {
  const T plain = (Greater ? a > b : a < b) ? a : b;
  const T number = b != b ? a : plain;
  if constexpr (sizeof(T) > 8) {
    return number;
  } else {
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    const auto x = __builtin_bit_cast(Bits, number);
    const auto y = __builtin_bit_cast(Bits, a);
    return __builtin_bit_cast(T, a == b ? (Greater ? x & y : x | y) : x);
  }
}

}  // namespace TEGEL_NAMESPACE::detail::arch

#undef TEGEL_LIBM
#undef TEGEL_LIBM_LONG
#undef TEGEL_LIBM_NAME

#ifdef __CUDA_ARCH__
#include "tegel/arch/cuda/math.hpp"
#elif defined(TEGEL_OPENCL_DEVICE)
#include "tegel/arch/opencl/math.hpp"
#else
#include "tegel/arch/cpu/math.hpp"
#endif

namespace TEGEL_NAMESPACE::detail::arch {

/// A CPU takes two loops: in one, so many steps would wait for one another that its queues could hold no other work.
template <int Most, bool Coarse, class Get, class Put>
TEGEL_FN void exps_of_nonpositive(int count, Get get, Put put) {
#if defined(__CUDA_ARCH__) || defined(TEGEL_OPENCL_DEVICE)
  for (int i = 0; i < count; ++i) put(i, exp_of_nonpositive(get(i)));
#else
  alignas(64) float powers[Most], fractions[Most];
  const volatile float hidden = -127;
  const float least = hidden;
  TEGEL_INDEPENDENT
  for (int i = 0; i < count; ++i) split_exp(get(i), powers[i], fractions[i], least);
  TEGEL_INDEPENDENT
  for (int i = 0; i < count; ++i) put(i, powers[i] * exp2_of_fraction<Coarse>(fractions[i]));
#endif
}

}  // namespace TEGEL_NAMESPACE::detail::arch
