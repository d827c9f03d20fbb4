#include <algorithm>

#include "numeric/on_device.hpp"

namespace numeric_test {
namespace {

using namespace tegel;

template <class... U>
struct ConvertTo {
  static constexpr int forms = 5;

  template <class V>
  TEGEL_FN static void run(Recorder& record, const V& v, const V& /*unused*/, const V& /*unused*/) {
    ((record(convert<U, Rounding::nearest_even>(v)), record(convert<U, Rounding::toward_zero>(v)),
      record(convert<U, Rounding::up>(v)), record(convert<U, Rounding::down>(v)), record(convert_sat<U>(v))),
     ...);
  }

  template <class T>
  static void check() {
    const std::vector<T> in = conversion_inputs<T>();
    const auto table = record_on_device<ConvertTo, 2>(forms * sizeof...(U), in, in, in);
    std::vector<Exact> values(in.size());
    std::transform(in.begin(), in.end(), values.begin(), exact<T>);
    const std::uint64_t* rows = table.data();
    ((check_target<U>(values, std::is_integral_v<T>, std::is_same_v<T, U>, rows), rows += forms * in.size()), ...);
  }

  template <class To>
  static void check_target(const std::vector<Exact>& values, bool from_integer, bool identity,
                           const std::uint64_t* rows) {
    for (int form = 0; form < forms; ++form) {
      const bool saturating = form == 4;
      const auto usual = std::is_integral_v<To> ? Rounding::toward_zero : Rounding::nearest_even;
      const Rounding rounding = saturating ? usual : static_cast<Rounding>(form);
      for (const Exact x : values) {
        Exact want = 0;
        if constexpr (!std::is_integral_v<To>) {
          want = identity ? x : rounded(x, format_of<To>, rounding);
          if (saturating && std::isinf(want)) want = std::copysign(format_of<To>.largest, want);
        } else if (from_integer && !saturating) {
          want = static_cast<To>(x < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(x))
                                       : static_cast<std::uint64_t>(x));
        } else if (!std::isnan(x)) {
          want =
              std::clamp<Exact>(to_whole(x, rounding), std::numeric_limits<To>::min(), std::numeric_limits<To>::max()) +
              0;
        }
        const Exact got = recorded<To>(*rows++);
        ASSERT_TRUE(same(got, want)) << show(x) << " to " << testing::internal::GetTypeName<To>() << " in form " << form
                                     << " gives " << show(got) << ", not " << show(want);
      }
    }
  }
};

using ToFloating = ConvertTo<e4m3, e5m2, f16, bf16, float, double>;
using ToInteger = ConvertTo<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t,
                            std::int64_t, std::uint64_t>;

template <class T>
class Conversion : public testing::Test {};
using Sources =
    testing::Types<e4m3, e5m2, f16, bf16, float, double, std::int16_t, std::int32_t, std::int64_t, std::uint64_t>;
TYPED_TEST_SUITE(Conversion, Sources, );

TYPED_TEST(Conversion, ToEveryFloatingTypeInEveryMode) { ToFloating::check<TypeParam>(); }
TYPED_TEST(Conversion, ToEveryIntegerTypeInEveryMode) { ToInteger::check<TypeParam>(); }

template <class U>
struct Narrow {
  template <class T>
  TEGEL_FN static void run(Recorder& record, const Vec<T, 2>& v, const Vec<T, 2>& /*unused*/,
                           const Vec<T, 2>& /*unused*/) {
    record(convert<U>(v));
    record(Vec<U, 2>(U(v.x), U(v.y)));
  }
};

/// The point halfway between each two neighbours of U, and the T on either side of it.
template <class U, class T>
void check_every_tie() {
  std::vector<T> in;
  for (const U u : conversion_inputs<U>()) {
    if (!std::isfinite(exact(u))) continue;
    const auto tie = static_cast<T>(exact(u) + std::copysign(ulp(exact(u), format_of<U>) / 2, exact(u)));
    in.insert(in.end(), {std::nextafter(tie, T{0}), tie, std::nextafter(tie, 2 * tie), static_cast<T>(exact(u))});
  }
  const auto table = record_on_device<Narrow<U>, 2>(2, in, in, in);
  for (std::size_t i = 0; i < table.size(); ++i) {
    const T x = in[i % in.size()];
    ASSERT_TRUE(same(recorded<U>(table[i]), rounded(x, format_of<U>)))
        << show(x) << " gives " << show(recorded<U>(table[i]));
  }
}

template <class T>
class Narrowing : public testing::Test {};
using SmallFloats = testing::Types<e4m3, e5m2, f16, bf16>;
TYPED_TEST_SUITE(Narrowing, SmallFloats, );

TYPED_TEST(Narrowing, RoundsEveryTieOnce) {
  check_every_tie<TypeParam, float>();
  check_every_tie<TypeParam, double>();
}

TYPED_TEST(Narrowing, LimitsDescribeTheFormat) {
  using Limits = std::numeric_limits<TypeParam>;
  const Format format = format_of<TypeParam>;
  EXPECT_EQ(exact(Limits::max()), format.largest);
  EXPECT_EQ(exact(Limits::lowest()), -format.largest);
  EXPECT_EQ(exact(Limits::min()), std::ldexp(1.0L, format.least_exponent));
  EXPECT_EQ(exact(Limits::denorm_min()), ulp(0, format));
  EXPECT_EQ(exact(Limits::epsilon()), ulp(1, format));
  EXPECT_EQ(std::isinf(exact(Limits::infinity())), Limits::has_infinity);
  EXPECT_TRUE(std::isnan(exact(Limits::quiet_NaN())));
  EXPECT_EQ(Limits::digits, format.digits);
  EXPECT_EQ(Limits::min_exponent, format.least_exponent + 1);
  EXPECT_EQ(Limits::max_exponent, std::ilogb(format.largest) + 1);
}

struct ToTf32 {
  TEGEL_FN static void run(Recorder& record, const Vec<float, 1>& v, const Vec<float, 1>& /*unused*/,
                           const Vec<float, 1>& /*unused*/) {
    record(Vec<float, 1>(detail::arch::round_to_tf32(v.x)));
  }
};

TEST(Tf32, RoundsTiesAwayFromZeroAndKeepsNaN) {
  std::vector<float> in = conversion_inputs<float>();
  for (const unsigned nan : {0x7F800001U, 0x7FFFFFFFU, 0xFFFFFFFFU}) in.push_back(bit_cast<float>(nan));
  const auto table = record_on_device<ToTf32, 1>(1, in, in, in);
  for (std::size_t i = 0; i < in.size(); ++i) {
    const Exact step = std::isfinite(in[i]) ? ulp(in[i], {11, -126, 0}) : 1;
    ASSERT_TRUE(same(recorded<float>(table[i]), static_cast<float>(std::round(in[i] / step) * step))) << show(in[i]);
  }
}

TEST(Floats, WidenToTheBitsOfADouble) {
  for (const float x : conversion_inputs<float>())
    ASSERT_TRUE(same(bit_cast<double>(detail::arch::double_bits_of(x)), x)) << show(x);
}

static_assert(f16(1.5).bits == 0x3E00 && bf16(-2).bits == 0xC000 && e4m3(1000).bits == 0x7E && e5m2(1).bits == 0x3C);
static_assert(int(f16(-2.75)) == -2 && std::uint8_t(f16(300)) == 255 && convert_sat<std::int8_t>(1000U) == 127);
static_assert(float(convert<bf16, Rounding::up>(257)) == 258 && float(f16(Const<3>{})) == 3);

}  // namespace
}  // namespace numeric_test
