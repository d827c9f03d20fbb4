#include <algorithm>
#include <bit>

#include "numeric/on_device.hpp"

namespace numeric_test {
namespace {

using namespace tegel;

// Each list holds pairs: an expression on the vectors a, b and c, and its right value for their lanes x, y and z.

// clang-format off
#define COMPARISONS(CASE)                                                                                    \
  CASE(a == b, x == y) CASE(a != b, x != y) CASE(a < b, x < y) CASE(a <= b, x <= y) CASE(a > b, x > y)       \
  CASE(a >= b, x >= y) CASE(a && b, x != 0 && y != 0) CASE(!a, x == 0) CASE(!(a < b) || a < c, !(x < y) || x < z)

#define INTEGER_CASES(CASE)                                                                                  \
  CASE(a + b, x + y) CASE(a - b, x - y) CASE(a * b, product) CASE(-a, -x) CASE(3 - a, 3 - x)                 \
  CASE(a / b, y == 0 ? 0 : x / y) CASE(a % b, y == 0 ? x : x % y)                                            \
  CASE(a & b, x & y) CASE(a | b, x | y) CASE(a ^ b, x ^ y) CASE(~a, ~x)                                      \
  CASE(a << b, x << count) CASE(a >> b, x >> count) CASE(select(a < b, a, c), x < y ? x : z)                 \
  CASE(min(a, b), std::min(x, y)) CASE(max(a, b), std::max(x, y)) CASE(abs(a), x < 0 ? -x : x)               \
  CASE(clamp(a, b, c), std::min(std::max(x, y), z)) CASE(abs_diff(a, b), x < y ? y - x : x - y)              \
  CASE(add_sat(a, b), held(x + y)) CASE(sub_sat(a, b), held(x - y))                                          \
  CASE(hadd(a, b), (x + y) >> 1) CASE(rhadd(a, b), (x + y + 1) >> 1) CASE(mul_hi(a, b), product >> bits)     \
  CASE(mad_hi(a, b, c), (product >> bits) + z) CASE(mad24(a, b, c), product + z)                             \
  CASE(mad_sat(a, b, c), std::is_unsigned_v<T> && product >> bits != 0 ? -1 : held(product + z))             \
  CASE(popcount(a), std::popcount(raw)) CASE(clz(a), std::countl_zero(raw)) CASE(ctz(a), std::countr_zero(raw)) \
  CASE(rotate_bits(a, b), std::rotl(raw, count)) CASE(select_bits(a, b, c), (x & y) | (~x & z))

#define FLOATING_CASES(CASE)                                                                                 \
  CASE(a + b, F(x) + F(y)) CASE(a - b, F(x) - F(y)) CASE(a * b, F(x) * F(y)) CASE(a / b, F(x) / F(y))        \
  CASE(-a, -x) CASE(a * 0.1, F(x) * F(rounded(0.1, format_of<T>))) CASE(2 - a, 2 - F(x))                     \
  CASE(fma(a, b, c), fused<T>(x, y, z)) CASE(sqrt(a), std::sqrt(F(x))) CASE(abs(a), std::fabs(x))            \
  CASE(min(a, b), least(x, y)) CASE(max(a, b), -least(-x, -y)) CASE(clamp(a, b, c), least(-least(-x, -y), z)) \
  CASE(select(a < b, a, c), x < y ? x : z)

#define FLOATING_TESTS(CASE)                                                                                 \
  CASE(isnan(a), std::isnan(x)) CASE(isinf(a), std::isinf(x)) CASE(isfinite(a), std::isfinite(x))            \
  CASE(signbit(a) && a == a, std::signbit(x) && x == x)                                                      \
  CASE(isnormal(a), std::isfinite(x) && x != 0 && std::ilogb(x) >= format_of<T>.least_exponent)
// clang-format on

#define RECORD(expression, ...) record(expression);
#define CHECK(Type, expression, want) column.expect(#expression, recorded<Type>, want);
#define CHECK_MASK(expression, ...) CHECK(int, expression, __VA_ARGS__)
#define CHECK_INTEGER(expression, ...) CHECK(T, expression, static_cast<T>(__VA_ARGS__))
#define CHECK_FLOATING(expression, ...) CHECK(T, expression, rounded(__VA_ARGS__, format_of<T>))

constexpr Index most_rows = 48;

/// The results for one lane of operands, read from the first row down.
struct Column {
  const std::uint64_t* next;
  Exact x, y, z;

  [[gnu::noinline]] void expect(const char* expression, Exact (*read)(std::uint64_t), Exact want) {
    const Exact got = read(*next);
    next += Operands<int>::size;
    ASSERT_TRUE(same(got, want)) << expression << " gives " << show(got) << ", not " << show(want) << ", for "
                                 << show(x) << ", " << show(y) << ", " << show(z);
  }
};

struct IntegerOperations {
  template <class V>
  TEGEL_FN static void run(Recorder& record, const V& a, const V& b, const V& c) {
    COMPARISONS(RECORD)
    INTEGER_CASES(RECORD)
  }
};

template <class T, int N>
void check_integers() {
  const Operands<T> in;
  const auto table = record_on_device<IntegerOperations, N>(most_rows, in.a, in.b, in.c);
  constexpr int bits = 8 * sizeof(T);
  const auto held = [](__int128_t v) {
    return std::clamp<__int128_t>(v, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
  };
  for (std::size_t i = 0; i < in.size && !testing::Test::HasFailure(); ++i) {
    const __int128_t x = +in.a[i], y = +in.b[i], z = +in.c[i];
    const auto product = static_cast<__int128_t>(static_cast<__uint128_t>(x) * static_cast<__uint128_t>(y));
    const auto raw = static_cast<std::make_unsigned_t<T>>(x);
    const auto count = static_cast<int>(y & (bits - 1));
    Column column{&table[i], exact(in.a[i]), exact(in.b[i]), exact(in.c[i])};
    COMPARISONS(CHECK_MASK)
    INTEGER_CASES(CHECK_INTEGER)
  }
}

TEST(Operators, Int8) { check_integers<std::int8_t, 4>(); }
TEST(Operators, Uint16) { check_integers<std::uint16_t, 8>(); }
TEST(Operators, Int32) { check_integers<std::int32_t, 4>(); }
TEST(Operators, Uint32) { check_integers<std::uint32_t, 3>(); }
TEST(Operators, Int64) { check_integers<std::int64_t, 2>(); }
TEST(Operators, Uint64) { check_integers<std::uint64_t, 2>(); }

Exact least(Exact x, Exact y) { return x == y ? (std::signbit(x) ? x : y) : std::fmin(x, y); }

template <class T>
Exact fused(Exact x, Exact y, Exact z) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::fma(static_cast<T>(x), static_cast<T>(y), static_cast<T>(z));
  } else {
    // An addend too small to show in the sum must still break a tie.
    const Exact sum = x * y + z;
    return std::isfinite(sum) && sum == x * y && z != 0 ? std::nextafter(sum, z * infinity) : sum;
  }
}

struct FloatingOperations {
  template <class V>
  TEGEL_FN static void run(Recorder& record, const V& a, const V& b, const V& c) {
    COMPARISONS(RECORD)
    FLOATING_TESTS(RECORD)
    FLOATING_CASES(RECORD)
  }
};

template <class T, int N>
void check_floats() {
  // The type of the reference: one in which rounding twice does no harm, or for double itself.
  using F = std::conditional_t<std::is_same_v<T, double>, double, Exact>;
  const Operands<T> in;
  const auto table = record_on_device<FloatingOperations, N>(most_rows, in.a, in.b, in.c);
  for (std::size_t i = 0; i < in.size && !testing::Test::HasFailure(); ++i) {
    const Exact x = exact(in.a[i]), y = exact(in.b[i]), z = exact(in.c[i]);
    Column column{&table[i], exact(in.a[i]), exact(in.b[i]), exact(in.c[i])};
    COMPARISONS(CHECK_MASK)
    FLOATING_TESTS(CHECK_MASK)
    FLOATING_CASES(CHECK_FLOATING)
  }
}

// Three lanes are a packed pair and a single.
TEST(Operators, F16) { check_floats<f16, 3>(); }
TEST(Operators, Bf16) { check_floats<bf16, 3>(); }
TEST(Operators, Float) { check_floats<float, 8>(); }
TEST(Operators, Double) { check_floats<double, 2>(); }

struct ScalarOperations {
  template <class T>
  TEGEL_FN static void run(Recorder& record, const Vec<T, 1>& a, const Vec<T, 1>& b, const Vec<T, 1>& c) {
    T sum = a.x;
    sum += b.x;
    sum -= 0.5;
    record(Vec<T, 1>(sum));
    record(Vec<T, 1>(a.x * b.x + c.x));
    record(Vec<float, 1>(a.x / 3.0F));
    record(Mask<1>(a.x < b.x));
  }
};

template <class T>
void check_scalars() {
  const Operands<T> in;
  const auto table = record_on_device<ScalarOperations, 1>(4, in.a, in.b, in.c);
  for (std::size_t i = 0; i < in.size && !testing::Test::HasFailure(); ++i) {
    const Exact x = exact(in.a[i]), y = exact(in.b[i]), z = exact(in.c[i]);
    Column column{&table[i], exact(in.a[i]), exact(in.b[i]), exact(in.c[i])};
    CHECK_FLOATING(sum, rounded(x + y, format_of<T>) - 0.5L)
    CHECK_FLOATING(product is not fused, rounded(x * y, format_of<T>) + z)
    CHECK(float, quotient, rounded(x / 3, format_of<float>))
    CHECK_MASK(less, x < y)
  }
}

TEST(Operators, ScalarF16) { check_scalars<f16>(); }
TEST(Operators, ScalarBf16) { check_scalars<bf16>(); }

}  // namespace
}  // namespace numeric_test
