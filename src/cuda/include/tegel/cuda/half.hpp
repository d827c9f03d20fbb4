#pragma once

#include <utility>

#include "tegel/cuda/math.hpp"

// __half, __nv_bfloat16 and their pairs. Each operation rounds once.
namespace tegel::plain {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and operators.
#define TEGEL_ARITHMETIC(Self, sign, name)                                                      \
  friend Self operator sign(const Self& a, const Self& b) {                                     \
    return Self::each([](double p, double q, double) { return p sign q; }, a, b, b);            \
  }                                                                                             \
  friend Self& operator sign##=(Self& a, const Self& b) { return a = a sign b; }                \
  friend Self name(Self a, Self b) { return a sign b; }                                         \
  friend Self name##_rn(Self a, Self b) { return a sign b; }                                    \
  friend Self name##_sat(Self a, Self b) {                                                      \
    return Self::each([](double p, double, double) { return __saturatef(p); }, a sign b, a, a); \
  }
#define TEGEL_FUNCTION(Self, name, result)                                                 \
  friend Self name(Self a) {                                                               \
    return Self::each([](double p, double, double) -> double { return result; }, a, a, a); \
  }
#define TEGEL_OPERATIONS(Self, two)                                                        \
  TEGEL_ARITHMETIC(Self, +, __hadd##two)                                                   \
  TEGEL_ARITHMETIC(Self, -, __hsub##two)                                                   \
  TEGEL_ARITHMETIC(Self, *, __hmul##two)                                                   \
  TEGEL_ARITHMETIC(Self, /, __h##two##div)                                                 \
  TEGEL_FUNCTION(Self, operator-, -p)                                                      \
  TEGEL_FUNCTION(Self, __hneg##two, -p)                                                    \
  TEGEL_FUNCTION(Self, __habs##two, fabs(p))                                               \
  TEGEL_FUNCTION(Self, h##two##sqrt, sqrt(p))                                              \
  TEGEL_FUNCTION(Self, h##two##rsqrt, 1 / sqrt(p))                                         \
  TEGEL_FUNCTION(Self, h##two##rcp, 1 / p)                                                 \
  TEGEL_FUNCTION(Self, h##two##exp, exp(p))                                                \
  TEGEL_FUNCTION(Self, h##two##exp2, exp2(p))                                              \
  TEGEL_FUNCTION(Self, h##two##exp10, exp10(p))                                            \
  TEGEL_FUNCTION(Self, h##two##log, log(p))                                                \
  TEGEL_FUNCTION(Self, h##two##log2, log2(p))                                              \
  TEGEL_FUNCTION(Self, h##two##log10, log10(p))                                            \
  TEGEL_FUNCTION(Self, h##two##sin, sin(p))                                                \
  TEGEL_FUNCTION(Self, h##two##cos, cos(p))                                                \
  TEGEL_FUNCTION(Self, h##two##tanh, tanh(p))                                              \
  TEGEL_FUNCTION(Self, h##two##ceil, ceil(p))                                              \
  TEGEL_FUNCTION(Self, h##two##floor, floor(p))                                            \
  TEGEL_FUNCTION(Self, h##two##trunc, trunc(p))                                            \
  TEGEL_FUNCTION(Self, h##two##rint, nearbyint(p))                                         \
  friend Self __hmax##two(Self a, Self b) {                                                \
    return Self::each([](double p, double q, double) { return fmax(p, q); }, a, b, b);     \
  }                                                                                        \
  friend Self __hmin##two(Self a, Self b) {                                                \
    return Self::each([](double p, double q, double) { return fmin(p, q); }, a, b, b);     \
  }                                                                                        \
  friend Self __hfma##two(Self a, Self b, Self c) {                                        \
    return Self::each([](double p, double q, double r) { return fma(p, q, r); }, a, b, c); \
  }                                                                                        \
  friend Self __hfma##two##_relu(Self a, Self b, Self c) { return __hmax##two(__hfma##two(a, b, c), Self{}); }
#define TEGEL_COMPARISONS(Do) Do(==, eq) Do(!=, ne) Do(<, lt) Do(<=, le) Do(>, gt) Do(>=, ge)

template <bool IsBfloat16>
struct Half {
  unsigned short bits;

  Half() = default;
  template <class Number>
  requires std::is_arithmetic_v<Number> Half(Number value) : bits(narrow(static_cast<double>(value), IsBfloat16)) {}
  operator float() const { return widen(bits, IsBfloat16); }

  template <class Operation>
  static Half each(Operation operation, Half a, Half b, Half c) {
    return operation(float{a}, float{b}, float{c});
  }

  TEGEL_OPERATIONS(Half, )
#define TEGEL_COMPARISON(sign, name)                                                         \
  friend bool operator sign(const Half& a, const Half& b) { return float{a} sign float{b}; } \
  friend bool __h##name(Half a, Half b) { return a sign b && !__hisnan(a) && !__hisnan(b); }
  TEGEL_COMPARISONS(TEGEL_COMPARISON)
#undef TEGEL_COMPARISON
  friend bool __hisnan(Half a) { return isnan(float{a}); }
  friend int __hisinf(Half a) { return isinf(float{a}) ? (float{a} < 0 ? -1 : 1) : 0; }
  Half& operator++() { return *this += Half(1); }
  Half& operator--() { return *this -= Half(1); }
  Half operator++(int) { return std::exchange(*this, *this + Half(1)); }
  Half operator--(int) { return std::exchange(*this, *this - Half(1)); }
};

template <bool IsBfloat16>
struct alignas(4) Halves {
  using One = Half<IsBfloat16>;
  One x, y;

  Halves() = default;
  Halves(One low, One high) : x(low), y(high) {}

  template <class Operation>
  static Halves each(Operation operation, Halves a, Halves b, Halves c) {
    return {One::each(operation, a.x, b.x, c.x), One::each(operation, a.y, b.y, c.y)};
  }

  TEGEL_OPERATIONS(Halves, 2)
#define TEGEL_COMPARISON(sign, name)                                                                   \
  friend bool operator sign(const Halves& a, const Halves& b) { return a.x sign b.x && a.y sign b.y; } \
  friend bool __hb##name##2(Halves a, Halves b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); } \
  friend Halves __h##name##2(Halves a, Halves b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; }
  TEGEL_COMPARISONS(TEGEL_COMPARISON)
#undef TEGEL_COMPARISON
  friend float __low2float(Halves a) { return a.x; }
  friend float __high2float(Halves a) { return a.y; }
  friend Halves __lowhigh2highlow(Halves a) { return {a.y, a.x}; }
};

#undef TEGEL_COMPARISONS
#undef TEGEL_OPERATIONS
#undef TEGEL_FUNCTION
#undef TEGEL_ARITHMETIC

/// The nearest value on one side: 1 for above, -1 for below, 0 for nearer to zero.
template <class Small>
Small round_toward(float value, int side) {
  Small result = value;
  const float error = float{result} - value, way = side != 0 ? side : -value;
  if (error != 0 && error == error && (error < 0) != (way < 0)) result.bits += (way < 0) == (value < 0) ? 1 : -1;
  return result;
}

}  // namespace tegel::plain

using __half = tegel::plain::Half<false>;
using __half2 = tegel::plain::Halves<false>;
using __nv_bfloat16 = tegel::plain::Half<true>;
using __nv_bfloat162 = tegel::plain::Halves<true>;
using half = __half;
using half2 = __half2;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

#define CUDART_ZERO_FP16 __half(0)
#define CUDART_ONE_FP16 __half(1)
#define CUDART_INF_FP16 __half(HUGE_VAL)
#define CUDART_MAX_NORMAL_FP16 __half(65504)
#define CUDART_ZERO_BF16 __nv_bfloat16(0)
#define CUDART_ONE_BF16 __nv_bfloat16(1)
#define CUDART_INF_BF16 __nv_bfloat16(HUGE_VAL)

#define TEGEL_INTEGER(name, One, integer, Integer)                                                                     \
  inline One __##integer##2##name##_rn(Integer value) { return value; }                                                \
  inline Integer __##name##2##integer##_rn(One value) { return tegel::plain::to_integer<Integer>(nearbyintf(value)); } \
  inline Integer __##name##2##integer##_rz(One value) { return tegel::plain::to_integer<Integer>(truncf(value)); }     \
  inline Integer __##name##2##integer##_ru(One value) { return tegel::plain::to_integer<Integer>(ceilf(value)); }      \
  inline Integer __##name##2##integer##_rd(One value) { return tegel::plain::to_integer<Integer>(floorf(value)); }
#define TEGEL_CONVERSIONS(name, One, Two)                                                            \
  TEGEL_INTEGER(name, One, int, int)                                                                 \
  TEGEL_INTEGER(name, One, uint, unsigned)                                                           \
  TEGEL_INTEGER(name, One, short, short)                                                             \
  TEGEL_INTEGER(name, One, ushort, unsigned short)                                                   \
  inline One __float2##name(float value) { return value; }                                           \
  inline One __float2##name##_rn(float value) { return value; }                                      \
  inline One __float2##name##_rz(float value) { return tegel::plain::round_toward<One>(value, 0); }  \
  inline One __float2##name##_ru(float value) { return tegel::plain::round_toward<One>(value, 1); }  \
  inline One __float2##name##_rd(float value) { return tegel::plain::round_toward<One>(value, -1); } \
  inline One __double2##name(double value) { return value; }                                         \
  inline float __##name##2float(One value) { return value; }                                         \
  inline short __##name##_as_short(One value) { return value.bits; }                                 \
  inline unsigned short __##name##_as_ushort(One value) { return value.bits; }                       \
  inline One __short_as_##name(short bits) { return __builtin_bit_cast(One, bits); }                 \
  inline One __ushort_as_##name(unsigned short bits) { return __builtin_bit_cast(One, bits); }       \
  inline Two make_##name##2(One low, One high) { return {low, high}; }                               \
  inline Two __halves2##name##2(One low, One high) { return {low, high}; }                           \
  inline Two __##name##2##name##2(One both) { return {both, both}; }                                 \
  inline Two __float2##name##2_rn(float both) { return {both, both}; }                               \
  inline Two __floats2##name##2_rn(float low, float high) { return {low, high}; }                    \
  inline Two __float22##name##2_rn(float2 pair) { return {pair.x, pair.y}; }                         \
  inline float2 __##name##22float2(Two pair) { return {pair.x, pair.y}; }                            \
  inline One __low2##name(Two pair) { return pair.x; }                                               \
  inline One __high2##name(Two pair) { return pair.y; }                                              \
  inline Two __low2##name##2(Two pair) { return {pair.x, pair.x}; }                                  \
  inline Two __high2##name##2(Two pair) { return {pair.y, pair.y}; }                                 \
  inline Two __lows2##name##2(Two a, Two b) { return {a.x, b.x}; }                                   \
  inline Two __highs2##name##2(Two a, Two b) { return {a.y, b.y}; }
TEGEL_CONVERSIONS(half, __half, __half2)
TEGEL_CONVERSIONS(bfloat16, __nv_bfloat16, __nv_bfloat162)
#undef TEGEL_CONVERSIONS
#undef TEGEL_INTEGER
// NOLINTEND(bugprone-macro-parentheses)
