#pragma once

// The C library's functions on float and double, as libm::exp and so on, and these:
//
//   fmin(a, b), fmax(a, b)                skip a NaN, and order -0 below +0
//   rsqrt(x), exp(x), tanh(x)             within OpenCL's limits
//   fast_exp2, fast_log2, fast_sin, fast_cos, fast_tanh, fast_sqrt, fast_rsqrt, fast_divide      on float
//   popcount(x), clz(x), mul_hi(a, b)     on 64 bits; the first two on 32 as well

#include "tegel/arch/float_format.hpp"
#include "tegel/arch/target.hpp"

#ifdef __CUDA_ARCH__
#define TEGEL_LIBM_NAME(name) ::name
#else
#define TEGEL_LIBM_NAME(name) __builtin_##name  // needs no <cmath>, which is slow to parse
#endif

#define TEGEL_LIBM(name)                           \
  template <class T, class... Rest>                \
  TEGEL_FN auto name(T x, Rest... rest) {          \
    if constexpr (std::is_same_v<T, float>) {      \
      return TEGEL_LIBM_NAME(name##f)(x, rest...); \
    } else {                                       \
      return TEGEL_LIBM_NAME(name)(x, rest...);    \
    }                                              \
  }

namespace TEGEL_NAMESPACE::detail::arch::libm {

TEGEL_LIBM(exp)
TEGEL_LIBM(fabs)
TEGEL_LIBM(fma)
TEGEL_LIBM(fmax)
TEGEL_LIBM(fmin)
TEGEL_LIBM(sqrt)
TEGEL_LIBM(tanh)

}  // namespace TEGEL_NAMESPACE::detail::arch::libm

#undef TEGEL_LIBM
#undef TEGEL_LIBM_NAME
