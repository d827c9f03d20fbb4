#pragma once

#include "tegel/arch/float_format.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

// clang-format off
template <class T> TEGEL_FN T fmin(T a, T b) { return soft_extreme<false>(a, b); }
template <class T> TEGEL_FN T fmax(T a, T b) { return soft_extreme<true>(a, b); }
template <class T> TEGEL_FN T exp(T x) { return libm::exp(x); }
template <class T> TEGEL_FN T exp2(T x) { return libm::exp2(x); }
template <class T> TEGEL_FN T exp10(T x) { return libm::pow(T{10}, x); }
template <class T> TEGEL_FN T rsqrt(T x) { return 1 / libm::sqrt(x); }
// clang-format on

/// The C library's cube root of a double strays beyond OpenCL's 2 ULP.
template <class T>
TEGEL_FN T cbrt(T x) {
  return static_cast<T>(libm::cbrt(static_cast<std::conditional_t<sizeof(T) == 8, long double, T>>(x)));
}

// The exponentials of a float are the inner loop of softmax and most activations. A call to the C library would keep
// that loop from vectorising; these have no call and no branch.

/// `x` held inside [low, high]; a NaN stays.
TEGEL_FN float held_inside(float x, float low, float high) {
  return float_of(blend(x < low, bits_of(low), blend(x > high, bits_of(high), bits_of(x))));
}

/// The integer nearest to `x`, for |x| < 2^22.
TEGEL_FN int nearest_integer(float x) {
  constexpr float anchor = 0x1.8p23F;
  return static_cast<int>(bits_of(x + anchor) - bits_of(anchor));
}

/// e^r - 1 for |r| <= ln(2) / 2, by its Taylor series.
TEGEL_FN float small_expm1(float r) {
  const float tail = 1.F / 24 + r * (1.F / 120 + r * (1.F / 720 + r * (1.F / 5040)));
  return r + r * r * (0.5F + r * (1.F / 6 + r * tail));
}

/// e^r 2^n. The power comes in two factors, so that a subnormal result is rounded once and a large one overflows.
TEGEL_FN float scaled_exp(float r, int n) {
  const auto power = [](int k) { return float_of((static_cast<std::uint32_t>(k) + 127) << 23); };
  return (1 + small_expm1(r)) * power(n >> 1) * power(n - (n >> 1));
}

TEGEL_FN float exp(float x) {
  constexpr float ln2_high = 0x1.62ep-1F;  // so short that its product with n is exact
  constexpr float ln2_low = 0x1.0bfbe8p-15F;
  const float held = held_inside(x, -104, 89);
  const int n = nearest_integer(held * 1.44269504F);
  return scaled_exp(held - static_cast<float>(n) * ln2_high - static_cast<float>(n) * ln2_low, n);
}

TEGEL_FN float exp2(float x) {
  const float held = held_inside(x, -151, 129);
  const int n = nearest_integer(held);
  return scaled_exp((held - static_cast<float>(n)) * 0.693147181F, n);
}

/// For x <= 0, e^x is `power` times 2 to the `fraction`, which is at most 1/2 either way.
/// A compiler that knows `least`, which is -127, takes two instructions for the maximum.
TEGEL_FN void split_exp(float x, float& power, float& fraction, float least) {
  constexpr float anchor = 0x1.8p23F + 127;  // a sum with it has the biased exponent in its lowest bits
  const float twos = x * 1.44269504F;
  const float held = least > twos ? least : twos;
  const float whole = held + anchor;
  power = float_of(bits_of(whole) << 23);
  fraction = held - (whole - anchor);
}

/// Within 2e-9, or if `Coarse` 3e-6, by a minimax fit.
template <bool Coarse = false>
TEGEL_FN float exp2_of_fraction(float r) {
  if constexpr (Coarse) return 1 + r * (0.69312419F + r * (0.240240986F + r * (0.0559064578F + r * 0.0095828635F)));
  const float tail = 0.0555033237F + r * (0.00961843692F + r * (0.0013398875F + r * 0.00015353362F));
  return 1 + r * (0.693147182F + r * (0.240226477F + r * tail));
}

TEGEL_FN float exp_of_nonpositive(float x) {
  float power = 0, fraction = 0;
  split_exp(x, power, fraction, -127);
  return power * exp2_of_fraction(fraction);
}

TEGEL_FN float fast_tanh(float x) {
  const float twice = held_inside(2 * x, -20, 20);
  const float grown = float_of(blend(libm::fabs(twice) < 0.34F, bits_of(small_expm1(twice)), bits_of(exp(twice) - 1)));
  return grown / (grown + 2);
}

TEGEL_FN float fast_exp2(float x) { return exp2(x); }
TEGEL_FN float fast_log2(float x) { return libm::log2(x); }
TEGEL_FN float fast_sin(float x) { return libm::sin(x); }
TEGEL_FN float fast_cos(float x) { return libm::cos(x); }
TEGEL_FN float fast_sqrt(float x) { return libm::sqrt(x); }
TEGEL_FN float fast_rsqrt(float x) { return rsqrt(x); }
TEGEL_FN float fast_recip(float x) { return 1 / x; }

TEGEL_FN int popcount(std::uint32_t x) { return __builtin_popcount(x); }
TEGEL_FN int popcount(std::uint64_t x) { return __builtin_popcountll(x); }
TEGEL_FN int clz(std::uint32_t x) { return x == 0 ? 32 : __builtin_clz(x); }
TEGEL_FN int clz(std::uint64_t x) { return x == 0 ? 64 : __builtin_clzll(x); }

TEGEL_FN std::int64_t mul_hi(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<__int128_t>(a) * b >> 64);
}
TEGEL_FN std::uint64_t mul_hi(std::uint64_t a, std::uint64_t b) {
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(a) * b >> 64);
}

}  // namespace TEGEL_NAMESPACE::detail::arch
