#pragma once

#include <math.h>
#include <time.h>

#include "tegel/cuda/kernel.hpp"

// What CUDA's math has beyond the C library's. The fast intrinsics are as exact as their plain twins.
namespace tegel::plain {

/// Keeps a compiler from fusing the operation that gave a value with the next.
template <class Float>
Float rounded(Float value) {
  __asm__("" : "+g"(value));
  return value;
}

/// Saturates, and gives 0 for NaN.
template <class Integer>
Integer to_integer(double whole) {
  constexpr auto most =
      static_cast<Integer>(static_cast<std::make_unsigned_t<Integer>>(-1) >> std::is_signed_v<Integer>);
  constexpr auto least = static_cast<Integer>(~most);
  return whole != whole                        ? 0
         : whole >= static_cast<double>(most)  ? most
         : whole <= static_cast<double>(least) ? least
                                               : static_cast<Integer>(whole);
}

/// sin(pi x), which is exact at the multiples of a half.
inline double sine_of_half_turns(double x) {
  const double whole = nearbyint(x);
  return sin(M_PI * (x - whole)) * (fmod(whole, 2) != 0 ? -1 : 1) + 0.0;
}

/// The x at which `rising`, an error function that goes from `least` to `most`, gives y.
inline double solve(double (*rising)(double), double y, double least, double most) {
  if (!(y > least && y < most)) return y == least ? -HUGE_VAL : (y == most ? HUGE_VAL : nan(""));
  if (y == rising(0)) return 0;
  // Positive doubles are ordered like their bits.
  const double sign = y < rising(0) ? -1 : 1;
  std::uint64_t bits = 0;
  for (std::uint64_t bit = std::uint64_t{1} << 62; bit != 0; bit /= 2) {
    const auto x = same_bits<double>(bits | bit);
    if (x < 32 && sign * rising(sign * x) <= sign * y) bits |= bit;
  }
  return sign * same_bits<double>(bits);
}

}  // namespace tegel::plain

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#define TEGEL_EXTREMES(Result, Left, Right)                                                              \
  inline Result min(Left a, Right b) { return static_cast<Result>(b) < static_cast<Result>(a) ? b : a; } \
  inline Result max(Left a, Right b) { return static_cast<Result>(b) > static_cast<Result>(a) ? b : a; }
#define TEGEL_INTEGER_EXTREMES(Signed)                              \
  TEGEL_EXTREMES(Signed, Signed, Signed)                            \
  TEGEL_EXTREMES(unsigned Signed, unsigned Signed, unsigned Signed) \
  TEGEL_EXTREMES(unsigned Signed, Signed, unsigned Signed)          \
  TEGEL_EXTREMES(unsigned Signed, unsigned Signed, Signed)
#define TEGEL_FLOAT_EXTREMES(Result, Left, Right)                                                     \
  inline Result min(Left a, Right b) { return fmin(static_cast<Result>(a), static_cast<Result>(b)); } \
  inline Result max(Left a, Right b) { return fmax(static_cast<Result>(a), static_cast<Result>(b)); }
TEGEL_INTEGER_EXTREMES(int)
TEGEL_INTEGER_EXTREMES(long)
TEGEL_INTEGER_EXTREMES(long long)
TEGEL_FLOAT_EXTREMES(float, float, float)
TEGEL_FLOAT_EXTREMES(double, double, double)
TEGEL_FLOAT_EXTREMES(double, float, double)
TEGEL_FLOAT_EXTREMES(double, double, float)
#undef TEGEL_FLOAT_EXTREMES
#undef TEGEL_INTEGER_EXTREMES
#undef TEGEL_EXTREMES

#define TEGEL_ROUNDINGS(from, From, to, To)                                                     \
  inline To __##from##2##to##_rn(From x) { return tegel::plain::to_integer<To>(nearbyint(x)); } \
  inline To __##from##2##to##_rz(From x) { return tegel::plain::to_integer<To>(trunc(x)); }     \
  inline To __##from##2##to##_ru(From x) { return tegel::plain::to_integer<To>(ceil(x)); }      \
  inline To __##from##2##to##_rd(From x) { return tegel::plain::to_integer<To>(floor(x)); }     \
  inline From __##to##2##from##_rn(To x) { return static_cast<From>(x); }
#define TEGEL_FLOAT(name, Float, letter)                                                                            \
  TEGEL_ROUNDINGS(name, Float, int, int)                                                                            \
  TEGEL_ROUNDINGS(name, Float, uint, unsigned)                                                                      \
  TEGEL_ROUNDINGS(name, Float, ll, long long)                                                                       \
  TEGEL_ROUNDINGS(name, Float, ull, unsigned long long)                                                             \
  inline Float __##letter##add_rn(Float a, Float b) { return tegel::plain::rounded(a) + tegel::plain::rounded(b); } \
  inline Float __##letter##sub_rn(Float a, Float b) { return tegel::plain::rounded(a) - tegel::plain::rounded(b); } \
  inline Float __##letter##mul_rn(Float a, Float b) { return tegel::plain::rounded(a * b); }                        \
  inline Float __##letter##div_rn(Float a, Float b) { return a / b; }                                               \
  inline Float __##letter##rcp_rn(Float x) { return 1 / x; }                                                        \
  inline Float __##letter##sqrt_rn(Float x) { return sqrt(x); }
TEGEL_FLOAT(float, float, f)
TEGEL_FLOAT(double, double, d)
#undef TEGEL_FLOAT
#undef TEGEL_ROUNDINGS
// NOLINTEND(bugprone-macro-parentheses)

inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }

// Later C libraries have these.
#if !__GLIBC_PREREQ(2, 41)
inline double sinpi(double x) { return tegel::plain::sine_of_half_turns(x); }
inline double cospi(double x) { return sinpi(fmod(x, 2) + 0.5); }
inline float sinpif(float x) { return sinpi(x); }
inline float cospif(float x) { return cospi(x); }
#endif
#if !__GLIBC_PREREQ(2, 42)
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float rsqrtf(float x) { return rsqrt(double{x}); }
#endif

inline float rsqrt(float x) { return rsqrtf(x); }
inline double rcbrt(double x) { return 1 / cbrt(x); }
inline float rcbrtf(float x) { return rcbrt(x); }
inline double rhypot(double x, double y) { return 1 / hypot(x, y); }
inline float rhypotf(float x, float y) { return rhypot(x, y); }
inline double norm3d(double x, double y, double z) { return hypot(hypot(x, y), z); }
inline float norm3df(float x, float y, float z) { return norm3d(x, y, z); }
inline float rnorm3df(float x, float y, float z) { return 1 / norm3d(x, y, z); }
inline float norm4df(float x, float y, float z, float w) { return hypot(norm3d(x, y, z), double{w}); }
inline double normcdf(double x) { return erfc(-x * M_SQRT1_2) / 2; }
inline float normcdff(float x) { return normcdf(x); }
inline double erfcinv(double y) {
  return tegel::plain::solve([](double x) { return -erfc(x); }, -y, -2, 0);
}
inline double erfinv(double y) {
  return fabs(y) < 0.5 ? tegel::plain::solve([](double x) { return erf(x); }, y, -1, 1)
                       : copysign(erfcinv(1 - fabs(y)), y);
}
inline double normcdfinv(double y) { return -M_SQRT2 * erfcinv(2 * y); }
inline float erfcinvf(float y) { return erfcinv(y); }
inline float erfinvf(float y) { return erfinv(y); }
inline float normcdfinvf(float y) { return normcdfinv(y); }
inline void sincospi(double x, double* sine, double* cosine) { *sine = sinpi(x), *cosine = cospi(x); }
inline void sincospif(float x, float* sine, float* cosine) { *sine = sinpif(x), *cosine = cospif(x); }
inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
inline float fdividef(float a, float b) { return a / b; }
inline float __fdividef(float a, float b) { return a / b; }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }
inline float __saturatef(float x) { return x > 0 ? fminf(x, 1) : 0; }
inline float __double2float_rn(double x) { return x; }

// The C library declares these names, and defines none.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __sincosf sincosf

inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double(static_cast<long long>(high) << 32 | static_cast<unsigned>(low));
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x != 0 ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x != 0 ? __builtin_clzll(x) : 64; }

inline unsigned long long __brevll(unsigned long long x) {
  unsigned long long reversed = 0;
  for (int bit = 0; bit < 64; ++bit) reversed = reversed << 1 | (x >> bit & 1);
  return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned choice) {
  unsigned result = 0;
  for (int byte = 0; byte < 4; ++byte)
    result |= ((std::uint64_t{high} << 32 | low) >> (choice >> 4 * byte & 7) * 8 & 0xff) << 8 * byte;
  return result;
}

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) {
  return (std::uint64_t{high} << 32 | low) << by % 32 >> 32;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) {
  return (std::uint64_t{high} << 32 | low) >> by % 32;
}
inline int __mul24(int a, int b) { return std::int64_t{a << 8 >> 8} * (b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __mulhi(int a, int b) { return std::int64_t{a} * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return std::uint64_t{a} * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return static_cast<__int128_t>(a) * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<__uint128_t>(a) * b >> 64;
}
inline int __hadd(int a, int b) { return (std::int64_t{a} + b) >> 1; }
inline int __rhadd(int a, int b) { return (std::int64_t{a} + b + 1) >> 1; }
inline unsigned __sad(int a, int b, unsigned sum) { return llabs(std::int64_t{a} - b) + sum; }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return max(a, b) - min(a, b) + sum; }

inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += (a >> shift & 0xff) * (b >> shift & 0xff);
  return sum;
}
inline int __dp4a(int a, int b, int sum) {
  for (int shift = 0; shift < 32; shift += 8)
    sum = 0U + sum + static_cast<signed char>(a >> shift) * static_cast<signed char>(b >> shift);
  return sum;
}
inline int __dp4a(char4 a, char4 b, int sum) {
  return __dp4a(__builtin_bit_cast(int, a), __builtin_bit_cast(int, b), sum);
}

/// In nanoseconds.
inline long long clock64() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}
