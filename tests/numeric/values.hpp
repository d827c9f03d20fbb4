#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "tegel/numeric/numeric.hpp"

// Test inputs, and an account of the floating formats that shares no code with the library's.
namespace numeric_test {

using Exact = long double;  // holds every value of every lane type
static_assert(!tegel::detail::arch::on_host || std::numeric_limits<Exact>::digits >= 64);
inline constexpr Exact infinity = std::numeric_limits<Exact>::infinity();

struct Format {
  int digits;
  int least_exponent;  // of a normal number
  Exact largest;
  bool saturates = false;
};

// clang-format off
template <class T> inline constexpr Format format_of = {0, 0, 0};
template <> inline constexpr Format format_of<tegel::e4m3> = {4, -6, 448, true};
template <> inline constexpr Format format_of<tegel::e5m2> = {3, -14, 57344, true};
template <> inline constexpr Format format_of<tegel::f16> = {11, -14, 65504};
template <> inline constexpr Format format_of<tegel::bf16> = {8, -126, 0x1.FEp127L};
template <> inline constexpr Format format_of<float> = {24, -126, 0x1.FFFFFEp127L};
template <> inline constexpr Format format_of<double> = {53, -1022, 0x1.FFFFFFFFFFFFFp1023L};
// clang-format on

/// The value of a small float's bits, from the definition of its format.
[[gnu::noinline]] inline Exact decode(unsigned bits, int width, const Format& format) {
  const unsigned unit = 1U << (format.digits - 1);
  const unsigned magnitude = bits & ((1U << (width - 1)) - 1);
  const int field = static_cast<int>(magnitude / unit);
  const Exact significand = magnitude % unit + (field > 0 ? unit : 0);
  Exact value = std::ldexp(significand, format.least_exponent + (field > 0 ? field - 1 : 0) - (format.digits - 1));
  const bool has_infinity = format.largest != 448;
  if (value > format.largest) value = has_infinity && magnitude % unit == 0 ? infinity : std::nanl("");
  return bits == magnitude ? value : -value;
}

template <class T>
Exact exact(T x) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<Exact>(x);
  } else {
    return decode(x.bits, 8 * sizeof(T), format_of<T>);
  }
}

/// The spacing of a format's values around `x`.
inline Exact ulp(Exact x, const Format& format) {
  const int exponent = x == 0 ? format.least_exponent : std::max(std::ilogb(x), format.least_exponent);
  return std::ldexp(1.0L, exponent - (format.digits - 1));
}

inline Exact to_whole(Exact x, tegel::Rounding rounding) {
  if (rounding == tegel::Rounding::nearest_even) return std::rint(x);
  if (rounding == tegel::Rounding::toward_zero) return std::trunc(x);
  return rounding == tegel::Rounding::up ? std::ceil(x) : std::floor(x);
}

[[gnu::noinline]] inline Exact rounded(Exact x, const Format& format,
                                       tegel::Rounding rounding = tegel::Rounding::nearest_even) {
  if (std::isnan(x) || (std::isinf(x) && format.largest != 448)) return x;
  const Exact result = std::isinf(x) ? x : to_whole(x / ulp(x, format), rounding) * ulp(x, format);
  if (std::fabs(result) <= format.largest) return result;
  const auto outward = x > 0 ? tegel::Rounding::up : tegel::Rounding::down;
  const bool overflows = !format.saturates && (rounding == tegel::Rounding::nearest_even || rounding == outward);
  return std::copysign(overflows ? infinity : format.largest, x);
}

/// Equal, with the same sign of zero; any NaN matches any NaN.
inline bool same(Exact a, Exact b) {
  return (std::isnan(a) && std::isnan(b)) || (a == b && std::signbit(a) == std::signbit(b));
}

inline std::string show(Exact x) {
  std::ostringstream text;
  text.precision(21);
  text << x;
  return text.str();
}

/// Values at which operations change their behaviour.
template <class T>
std::vector<T> edge_values() {
  std::vector<T> values;
  if constexpr (std::is_integral_v<T>) {
    const auto top = std::uint64_t{1} << (8 * sizeof(T) - 1);
    for (const std::uint64_t x :
         std::initializer_list<std::uint64_t>{0, 1, 2, 3, 7, 8, 16, 31, 32, 33, 64, 100, top / 2, top - 1, top}) {
      values.insert(values.end(), {static_cast<T>(x), static_cast<T>(0 - x)});
    }
  } else {
    const Format format = format_of<T>;
    const Exact least = std::ldexp(1.0L, format.least_exponent);
    for (const Exact x :
         {0.0L, ulp(0, format), least - ulp(0, format), least, 0.1L, 0.25L, 0.5L, 1.0L, 1 + ulp(1, format), 1.5L, 2.0L,
          2.5L, 3.0L, 100.0L, format.largest, infinity, std::nanl("")}) {
      values.insert(values.end(), {static_cast<T>(x), static_cast<T>(-x)});
    }
  }
  return values;
}

/// Alternately any bit pattern, and a value of everyday size.
template <class T>
std::vector<T> random_values(std::size_t count, unsigned seed) {
  std::mt19937_64 random(seed);
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t bits = random();
    if (i % 2 == 0) {
      values[i] = tegel::bit_cast<T>(static_cast<tegel::detail::UnsignedOf<T>>(bits));
    } else if constexpr (std::is_integral_v<T>) {
      values[i] = static_cast<T>(static_cast<std::int64_t>(bits) >> (64 - 1 - random() % (8 * sizeof(T))));
    } else {
      values[i] = static_cast<T>(
          std::ldexp(static_cast<Exact>(static_cast<std::int64_t>(bits)), -66 + static_cast<int>(random() % 11)));
    }
  }
  return values;
}

/// Three columns of operands: every pair of edge values in the first two, and then random ones.
template <class T>
struct Operands {
  static constexpr std::size_t size = 4800;  // a multiple of every width
  std::vector<T> a = random_values<T>(size, 1), b = random_values<T>(size, 2), c = random_values<T>(size, 3);

  Operands() {
    const std::vector<T> edges = edge_values<T>();
    const std::size_t n = edges.size();
    for (std::size_t i = 0; i < n * n; ++i) {
      a[i] = edges[i / n];
      b[i] = edges[i % n];
      c[i] = edges[(i / n * 3 + i * 5) % n];
    }
  }
};

/// Every value of an 8- or 16-bit type. For a wider one its edges, random values, and the neighbourhood of every tie
/// that it has with a narrower type at a few exponents.
template <class T>
std::vector<T> conversion_inputs() {
  std::vector<T> values;
  if constexpr (sizeof(T) <= 2) {
    for (unsigned bits = 0; bits < 1U << (8 * sizeof(T)); ++bits) {
      values.push_back(tegel::bit_cast<T>(static_cast<tegel::detail::UnsignedOf<T>>(bits)));
    }
  } else {
    values = random_values<T>(2000, 4);
    for (const T x : edge_values<T>()) values.push_back(x);
    for (const int exponent :
         {-150, -134, -127, -25, -17, -15, -10, -7, -1, 0, 6, 7, 8, 14, 15, 16, 24, 30, 31, 32, 53, 62, 63, 64, 127}) {
      for (const int digits : {3, 4, 8, 11, 24, 53}) {
        const Exact half = std::ldexp(1.0L, -digits);
        for (const Exact significand : {1.0L, 1 + half, 1 + 3 * half, 2 - half}) {
          const Exact x = std::ldexp(significand, exponent);
          if constexpr (std::is_integral_v<T>) {
            if (x >= 0x1p64L) continue;
            const auto whole = static_cast<std::uint64_t>(x);
            for (const std::uint64_t y : {whole - 1, whole, whole + 1})
              values.insert(values.end(), {static_cast<T>(y), static_cast<T>(0 - y)});
          } else {
            const auto near = static_cast<T>(x);
            for (const T y : {std::nextafter(near, T{0}), near, std::nextafter(near, 2 * near)})
              values.insert(values.end(), {y, -y});
          }
        }
      }
    }
    values.resize((values.size() + 15) / 16 * 16);
  }
  return values;
}

}  // namespace numeric_test
