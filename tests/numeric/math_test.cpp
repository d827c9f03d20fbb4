// Calls every function unqualified, on a scalar and on a vector, and measures its error against long double.
#include "numeric/on_device.hpp"

using namespace tegel;  // at global scope, so that its names compete with those of C and CUDA

namespace numeric_test {
namespace {

constexpr Exact pi = 3.141592653589793238462643383279502884L;

Exact exact_sinpi(Exact x) {
  if (!std::isfinite(x)) return std::nanl("");
  const Exact whole = std::rint(x);
  return std::sin(pi * (x - whole)) * (std::fmod(whole, 2) == 0 ? 1 : -1);
}

Exact exact_cospi(Exact x) { return exact_sinpi(0.5L - std::fabs(std::remainder(x, 2.0L))); }

Exact exact_fract(Exact x, const Format& format) {
  return std::isinf(x) ? 0 : std::min(x - std::floor(x), 1 - ulp(0.5, format));
}

Exact exact_next(Exact x, Exact y, const Format& format) {
  if (std::isunordered(x, y)) return std::nanl("");
  if (x == y) return y;
  return rounded(std::nextafter(x, y), format, x < y ? tegel::Rounding::up : tegel::Rounding::down);
}

Exact exact_tanpi(Exact x) { return exact_sinpi(x) / (std::fabs(std::fmod(x, 1.0L)) == 0.5L ? 0 : exact_cospi(x)); }

Exact exact_powr(Exact x, Exact y) {
  const bool undefined = x < 0 || (y == 0 && (x == 0 || std::isinf(x))) || (x == 1 && std::isinf(y));
  return undefined || std::isunordered(x, y) ? std::nanl("") : std::pow(std::fabs(x), y);
}

Exact by_magnitude(Exact x, Exact y, bool greater) {
  if (std::isunordered(x, y) || std::fabs(x) == std::fabs(y)) return greater ? std::fmax(x, y) : std::fmin(x, y);
  return (std::fabs(x) > std::fabs(y)) == greater ? x : y;
}

/// The seven lowest bits of the nearest whole quotient, by long division.
Exact exact_quotient(Exact x, Exact y) {
  if (!std::isfinite(x) || !std::isfinite(y) || y == 0) return 0;
  Exact rest = std::fabs(x);
  int low = 0;
  for (int bit = x == 0 ? -1 : std::ilogb(x) - std::ilogb(y); bit >= 0; --bit) {
    const Exact part = std::ldexp(std::fabs(y), bit);
    low = (2 * low + int{rest >= part}) % 128;
    if (rest >= part) rest -= part;
  }
  low += int{2 * rest > std::fabs(y) || (2 * rest == std::fabs(y) && low % 2 == 1)};
  return (x < 0) == (y < 0) ? low % 128 : -(low % 128);
}

Exact exact_gamma_sign(Exact x) {
  if (std::isnan(x) || x > 0) return 1;
  return x == std::floor(x) ? 0 : (std::fmod(std::floor(x), 2) == 0 ? 1 : -1);
}

// The call, OpenCL's limit in ULP, and the right value. Unqualified, cbrt of a double is glibc's, which misses the
// limit.
// clang-format off
#define STANDARD(CASE, name, limit) CASE(name(a), limit, std::name(x))
#define STANDARD2(CASE, name, limit) CASE(name(a, b), limit, std::name(x, y))
#define COMMON_FUNCTIONS(CASE)                                                                                            \
  STANDARD(CASE, floor, 0) STANDARD(CASE, ceil, 0) STANDARD(CASE, trunc, 0) STANDARD(CASE, round, 0)                 \
  STANDARD(CASE, rint, 0) STANDARD(CASE, fabs, 0) STANDARD(CASE, abs, 0) STANDARD(CASE, sqrt, 0.5)                   \
  STANDARD(CASE, sin, 4) STANDARD(CASE, cos, 4) STANDARD(CASE, tan, 5) STANDARD(CASE, asin, 4)                       \
  STANDARD(CASE, acos, 4) STANDARD(CASE, atan, 5) STANDARD(CASE, sinh, 4) STANDARD(CASE, cosh, 4)                    \
  STANDARD(CASE, tanh, 5) STANDARD(CASE, asinh, 4) STANDARD(CASE, acosh, 4) STANDARD(CASE, atanh, 5)                 \
  STANDARD(CASE, exp, 3) STANDARD(CASE, exp2, 3) STANDARD(CASE, expm1, 3) STANDARD(CASE, log, 3)                     \
  STANDARD(CASE, log2, 3) STANDARD(CASE, log10, 3) STANDARD(CASE, log1p, 2) STANDARD(CASE, erf, 16)                  \
  STANDARD(CASE, erfc, 16) STANDARD(CASE, tgamma, 16) STANDARD2(CASE, atan2, 6) STANDARD2(CASE, pow, 16)             \
  STANDARD2(CASE, hypot, 4) STANDARD2(CASE, fmod, 0) STANDARD2(CASE, remainder, 0) STANDARD2(CASE, fdim, 0.5)        \
  CASE(tegel::cbrt(a), 2, std::cbrt(x)) CASE(exp10(a), 3, std::pow(10.0L, x)) CASE(rsqrt(a), 2, 1 / std::sqrt(x))           \
  CASE(sinpi(a), 4, exact_sinpi(x)) CASE(cospi(a), 4, exact_cospi(x))                                                \
  CASE(lgamma(clamp(a, 3, 1000)), 16, std::lgamma(std::fmin(std::fmax(x, 3), 1000)))                                 \
  CASE(degrees(a), 2, x * 180 / pi) CASE(radians(a), 2, x * pi / 180) CASE(sign(a), 0, (x > 0) - (x < 0))            \
  CASE(copysign(a, min(b, 1)), 0, std::copysign(x, std::fmin(y, 1))) CASE(step(a, b), 0, y < x ? 0 : 1)              \
  CASE(fmin(max(a, -9), min(b, 9)), 0, std::fmin(std::fmax(x, -9), std::fmin(y, 9)))                                 \
  CASE(fmax(min(a, 9), max(b, -9)), 0, std::fmax(std::fmin(x, 9), std::fmax(y, -9)))                                 \
  CASE(fract(a), 0.5, exact_fract(x, format)) CASE(nextafter(a, b), 0, exact_next(x, y, format))                     \
  CASE(ldexp(a, -3), 0.5, x / 8) CASE(fma(a, b, a), 0.5, std::fma(x, y, x))

// `other` and `ints` take second results.
#define RARE_FUNCTIONS(CASE)                                                                                         \
  CASE(tanpi(a), 6, exact_tanpi(x)) CASE(acospi(a), 5, std::acos(x) / pi) CASE(asinpi(a), 5, std::asin(x) / pi)      \
  CASE(atanpi(a), 5, std::atan(x) / pi) CASE(atan2pi(a, b), 6, std::atan2(x, y) / pi) STANDARD(CASE, logb, 0)        \
  CASE(pown(a, 0), 0, 1) CASE(pown(a, -7), 16, std::pow(x, -7)) CASE(powr(a, b), 16, exact_powr(x, y))               \
  CASE(pown(a, 16777219), 16, std::pow(x, 16777219)) CASE(rootn(a, 3), 16, std::cbrt(x))                             \
  CASE(rootn(a, -6), 16, x < 0 ? std::nanl("") : 1 / std::sqrt(std::cbrt(std::fabs(x))))                             \
  CASE(rootn(a, 0), 0, std::nanl("")) CASE(maxmag(a, b), 0, by_magnitude(x, y, true))                                \
  CASE(minmag(a, b), 0, by_magnitude(x, y, false)) CASE(sincos(a, &other), 4, std::sin(x)) CASE(other, 4, std::cos(x)) \
  CASE(modf(a, &other), 0, std::isinf(x) ? 0 : std::fmod(x, 1.0L)) CASE(other, 0, std::trunc(x))                     \
  CASE(tegel::remquo(a, b, &ints), 0, std::remainder(x, y)) CASE(convert<T>(ints), 0, exact_quotient(x, y))          \
  CASE(convert<T>(clamp(tegel::ilogb(a), -200, 200)), 0, std::isnan(x) ? 200 : std::clamp(std::logb(x), -200.0L, 200.0L)) \
  CASE((tegel::lgamma_r(a, &ints), convert<T>(ints)), 0, exact_gamma_sign(x))                                        \
  CASE(tegel::lgamma_r(clamp(a, 3, 1000), &ints), 16, std::lgamma(std::fmin(std::fmax(x, 3), 1000)))                 \
  CASE(select(isordered(a, b), T(1), T(0)), 0, !std::isunordered(x, y))                                              \
  CASE(select(tegel::isunordered(a, b), T(1), T(0)), 0, std::isunordered(x, y))                                             \
  CASE(select(tegel::islessgreater(a, b), T(1), T(0)), 0, std::islessgreater(x, y))

#define FUNCTIONS(CASE) COMMON_FUNCTIONS(CASE) RARE_FUNCTIONS(CASE)

// For positive arguments up to 3: the limit on the error, relative above 1 and absolute below.
#define FAST_FUNCTIONS(CASE)                                                                                         \
  CASE(fast_exp(a), 0x1p-20, std::exp(x)) CASE(fast_exp2(a), 0x1p-20, std::exp2(x))                                  \
  CASE(fast_log(a), 0x1p-20, std::log(x)) CASE(fast_log2(a), 0x1p-20, std::log2(x))                                  \
  CASE(fast_sin(a), 0x1p-20, std::sin(x)) CASE(fast_cos(a), 0x1p-20, std::cos(x))                                    \
  CASE(fast_tanh(a), 0x1p-10, std::tanh(x)) CASE(fast_tanh(-a * 64), 0x1p-10, std::tanh(-x * 64))                    \
  CASE(fast_sqrt(a), 0x1p-20, std::sqrt(x)) CASE(fast_rsqrt(a), 0x1p-20, 1 / std::sqrt(x))                           \
  CASE(fast_recip(a), 0x1p-20, 1 / x) CASE(fast_divide(a, b), 0x1p-20, x / y) CASE(fast_pow(a, b), 0x1p-18, std::pow(x, y)) \
  CASE(fast_distance(a, b), 0x1p-20, std::fabs(x - y)) \
  CASE(mix(a, b, 0.25F), 0x1p-20, x + (y - x) / 4) CASE(smoothstep(0, 4, a), 0x1p-20, x * x / 16 * (3 - x / 2))
// clang-format on

#define RECORD(expression, ...) record(Vec<T, 1>(expression));

// Each function gives two rows: for a scalar, and for a vector.
#define BODY(Name, LIST)                                                                                              \
  struct Name {                                                                                                       \
    template <class T, class A>                                                                                       \
    TEGEL_FN static void each(Recorder& record, A a, A b) {                                                           \
      [[maybe_unused]] A other;                                                                                       \
      [[maybe_unused]] decltype(tegel::ilogb(a)) ints;                                                                \
      LIST(RECORD)                                                                                                    \
    }                                                                                                                 \
    template <class T>                                                                                                \
    TEGEL_FN static void run(Recorder& record, const Vec<T, 1>& a, const Vec<T, 1>& b, const Vec<T, 1>& /*unused*/) { \
      each<T>(record, a.x, b.x);                                                                                      \
      each<T>(record, a, b);                                                                                          \
    }                                                                                                                 \
  }

BODY(Functions, FUNCTIONS);
BODY(FastFunctions, FAST_FUNCTIONS);

#define COUNT(...) +1  // NOLINT(bugprone-macro-parentheses)

/// In units of the last place. Past the largest value lies infinity.
Exact error_of(Exact got, Exact want, const Format& format) {
  if (std::isnan(got) || std::isnan(want)) return std::isnan(got) && std::isnan(want) ? 0 : infinity;
  const Exact beyond = format.largest + ulp(format.largest, format);
  const auto held = [&](Exact v) { return std::fmin(std::fmax(v, -beyond), beyond); };
  return std::fabs(held(got) - held(want)) / ulp(held(want), format);
}

template <class T>
void check_functions() {
  const Format format = format_of<T>;
  const Operands<T> in;
  constexpr std::size_t rows = 0 FUNCTIONS(COUNT);
  const auto table = record_on_device<Functions, 1>(2 * rows, in.a, in.b, in.c);
  std::size_t row = 0;
  const auto check = [&](const char* name, Exact limit, Exact (*right)(Exact, Exact, const Format&)) {
    // A small float is rounded from a float, whose own error hardly shows. The reference has 11 bits to spare.
    const Exact allowed = limit == 0 ? 0 : (sizeof(T) == 2 ? 0.505L : limit + 0.001L);
    for (std::size_t i = 0; i < in.size; ++i) {
      const Exact x = exact(in.a[i]), y = exact(in.b[i]), want = right(x, y, format);
      for (const std::size_t form : {0, 1}) {
        const Exact got = recorded<T>(table[(form * rows + row) * in.size + i]);
        ASSERT_LE(error_of(got, want, format), allowed)
            << name << (form == 0 ? " of the scalars " : " of the vectors ") << show(x) << ", " << show(y) << " gives "
            << show(got) << ", not " << show(want);
      }
    }
  };
#define CHECK(expression, limit, ...)                                                                            \
  check(#expression, limit,                                                                                      \
        []([[maybe_unused]] Exact x, [[maybe_unused]] Exact y, [[maybe_unused]] const Format& format) -> Exact { \
          return __VA_ARGS__;                                                                                    \
        });                                                                                                      \
  ++row;
  FUNCTIONS(CHECK)
#undef CHECK
}

TEST(Math, F16IsWithinOpenClLimits) { check_functions<f16>(); }
TEST(Math, Bf16IsWithinOpenClLimits) { check_functions<bf16>(); }
TEST(Math, FloatIsWithinOpenClLimits) { check_functions<float>(); }
TEST(Math, DoubleIsWithinOpenClLimits) { check_functions<double>(); }

TEST(Math, FastFunctionsAreWithinTheirLimits) {
  std::vector<float> a, b;
  for (int i = 1; i <= 3000; ++i) {
    a.push_back(static_cast<float>(i) / 1000);
    b.push_back(static_cast<float>(i * 7 % 3000 + 1) / 1000);
  }
  constexpr std::size_t rows = 0 FAST_FUNCTIONS(COUNT);
  const auto table = record_on_device<FastFunctions, 1>(2 * rows, a, b, b);
  for (std::size_t i = 0; i < a.size(); ++i) {
    const Exact x = a[i], y = b[i];
    for (std::size_t row = 0; row < 2 * rows;) {
#define CHECK(expression, limit, ...)                                                \
  ASSERT_LE(std::fabs(recorded<float>(table[row++ * a.size() + i]) - (__VA_ARGS__)), \
            (limit)*std::fmax(1, std::fabs(__VA_ARGS__)))                            \
      << #expression << " of " << x << ", " << y;
      FAST_FUNCTIONS(CHECK)
#undef CHECK
    }
  }
}

static_assert(bit_cast<std::uint32_t>(tegel::nan(5U)) == 0x7fc00005 &&
              tegel::nan(std::uint16_t{0xffff}).bits == 0x7fff);
static_assert(bit_cast<std::uint64_t>(tegel::nan(Vec<std::uint64_t, 2>(0, 1)).y) == 0x7ff8000000000001);

struct Exponentials {
  TEGEL_FN static void run(Recorder& record, const Vec<float, 8>& a, const Vec<float, 8>& /*unused*/,
                           const Vec<float, 8>& /*unused*/) {
    record(exp(a));
    record(exp2(a));
  }
};

TEST(Math, ExponentialsHoldFromUnderflowToOverflow) {
  std::vector<float> in;
  for (int i = -80000; i < 80000; ++i) in.push_back(static_cast<float>(i) / 499);
  const auto table = record_on_device<Exponentials, 8>(2, in, in, in);
  for (std::size_t i = 0; i < in.size(); ++i) {
    ASSERT_LE(error_of(recorded<float>(table[i]), std::exp(Exact{in[i]}), format_of<float>), 3) << in[i];
    ASSERT_LE(error_of(recorded<float>(table[in.size() + i]), std::exp2(Exact{in[i]}), format_of<float>), 3) << in[i];
  }
}

struct Geometry {
  template <class V>
  TEGEL_FN static void run(Recorder& record, const V& a, const V& b, const V& /*unused*/) {
    record(V(length(a)));
    record(V(distance(a, b)));
    record(normalize(a));
  }
};

template <class T>
void check_geometry() {
  // Lanes of like size, from subnormal to nearly the largest.
  const Format format = format_of<T>;
  std::vector<T> a, b;
  for (int i = 0; i < 4000; ++i) {
    const int exponent = format.least_exponent - 5 + i / 4 * 37 % (-2 * format.least_exponent + 3);
    a.push_back(static_cast<T>(std::ldexp(std::sin(Exact(i)), exponent)));
    b.push_back(static_cast<T>(std::ldexp(std::cos(Exact(3 * i)), exponent)));
  }
  const auto table = record_on_device<Geometry, 4>(3, a, b, b);
  for (std::size_t i = 0; i < a.size(); ++i) {
    Exact square = 0, apart = 0;
    for (std::size_t j = i / 4 * 4; j < i / 4 * 4 + 4; ++j) {
      square += exact(a[j]) * exact(a[j]);
      apart += (exact(a[j]) - exact(b[j])) * (exact(a[j]) - exact(b[j]));
    }
    ASSERT_LE(error_of(recorded<T>(table[i]), std::sqrt(square), format), 0.25 + 0.5 * 4) << i;
    ASSERT_LE(error_of(recorded<T>(table[a.size() + i]), std::sqrt(apart), format), 2.5 + 2 * 4) << i;
    ASSERT_LE(error_of(recorded<T>(table[2 * a.size() + i]), exact(a[i]) / std::sqrt(square), format), 2 + 4) << i;
  }
}

TEST(Math, LengthsNeitherOverflowNorUnderflow) {
  check_geometry<f16>();
  check_geometry<float>();
  check_geometry<double>();
}

}  // namespace
}  // namespace numeric_test
