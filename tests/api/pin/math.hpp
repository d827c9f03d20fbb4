#pragma once

#include "pin.hpp"

namespace pin {

static_assert(tegel::min(1, 2) == 1 && tegel::max(1, Index{2}) == 2 && tegel::clamp(5, 0, 3) == 3);

inline void floating_math(Vec<float, 2> v, Vec<float, 3> p, Vec<int, 2> n) {
  using V = Vec<float, 2>;
  is<V>(min(v, v), max(v, 0), clamp(v, 0, 1), clamp(v, v, v), abs(v), fabs(v), copysign(v, v), sign(v), step(v, v));
  is<V>(floor(v), ceil(v), trunc(v), round(v), rint(v), fract(v), fmin(v, v), fmax(v, v), fdim(v, v));
  is<V>(fmod(v, v), remainder(v, v), nextafter(v, v), ldexp(v, n), frexp(v, &n), sqrt(v), fma(v, v, v));
  is<V>(exp(v), exp2(v), exp10(v), expm1(v), log(v), log2(v), log10(v), log1p(v), pow(v, v));
  is<V>(rsqrt(v), cbrt(v), hypot(v, v), erf(v), erfc(v), tgamma(v), lgamma(v), degrees(v), radians(v));
  is<V>(sin(v), cos(v), tan(v), sinpi(v), cospi(v), asin(v), acos(v), atan(v), atan2(v, v));
  is<V>(sinh(v), cosh(v), tanh(v), asinh(v), acosh(v), atanh(v), mix(v, v, 0.5), smoothstep(0, 1, v));
  is<V>(fast_exp(v), fast_exp2(v), fast_log(v), fast_log2(v), fast_pow(v, v), fast_sin(v), fast_cos(v));
  is<V>(fast_tanh(v), fast_sqrt(v), fast_rsqrt(v), fast_recip(v), fast_divide(v, v));
  is<Mask<2>>(isnan(v), isinf(v), isfinite(v), isnormal(v), signbit(v));
  is<float>(dot(p, p), length(p), fast_length(p), distance(p, p));
  is<Vec<float, 3>>(cross(p, p), normalize(p), fast_normalize(p));
}

inline void rare_math(Vec<float, 2> v, Vec<int, 2> n) {
  using V = Vec<float, 2>;
  is<V>(tanpi(v), acospi(v), asinpi(v), atanpi(v), atan2pi(v, v), pown(v, n), powr(v, v), rootn(v, 3), logb(v));
  is<V>(maxmag(v, v), minmag(v, v), sincos(v, &v), modf(v, &v), remquo(v, v, &n), lgamma_r(v, &n), nan(n));
  is<Vec<int, 2>>(ilogb(v), mad_hi(n, n, n), mad24(n, n, n));
  is<Mask<2>>(isordered(v, v), isunordered(v, v), islessgreater(v, v));
  is<float>(fast_distance(v, v));
}

inline void scalar_math(float x, f16 h) {
  is<float>(tegel::exp(x), tegel::sqrt(x), tegel::max(x, 0.0F), fast_exp(x));
  is<f16>(exp(h), abs(h));
  is<bool>(isnan(h));
}

inline void integer_math(Vec<int, 2> i, Vec<unsigned, 2> u) {
  using V = Vec<int, 2>;
  is<V>(abs(i), add_sat(i, i), sub_sat(i, i), mad_sat(i, i, i), hadd(i, i), rhadd(i, i), mul_hi(i, i));
  is<V>(popcount(i), clz(i), ctz(i), rotate_bits(i, 1), select_bits(i, i, i));
  is<Vec<unsigned, 2>>(abs_diff(i, i));
  is<Vec<std::int64_t, 2>>(upsample(i, u));
}

}  // namespace pin
