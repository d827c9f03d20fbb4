#include "cpu/gemm.hpp"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <thread>
#include <vector>

namespace tegel::gemm {

void PrintTo(const Variant& variant, std::ostream* out) { *out << variant.name; }

namespace {

constexpr std::array elements{Element::f32, Element::tf32, Element::f16, Element::bf16};

/// The value of an IEEE number with the given field widths, from the standard's definition.
double decode(std::uint32_t bits, int exponent_bits, int fraction_bits) {
  const int top = (1 << exponent_bits) - 1, bias = top / 2;
  const int exponent = static_cast<int>(bits >> fraction_bits) & top;
  const double fraction = std::ldexp(bits & ((1U << fraction_bits) - 1), -fraction_bits);
  const double sign = bits >> (exponent_bits + fraction_bits) ? -1 : 1;
  if (exponent == top) return fraction == 0 ? sign * INFINITY : NAN;
  return sign * (exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias));
}

double decode(std::uint32_t bits, Element element) {
  if (element == Element::f16) return decode(bits, 5, 10);
  if (element == Element::bf16) return decode(bits, 8, 7);
  const double value = decode(bits, 8, 23);
  if (element == Element::f32) return value;
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::round(fraction * 2048) / 2048, exponent);
}

enum class Order { rows, columns, padded_rows, flipped_rows, backwards, sparse, one_row, one_column };
constexpr int order_count = 8;

std::array<Index, 2> strides(Order order, Index rows, Index cols) {
  const std::array<Index, 2> table[order_count] = {{cols, 1},   {1, rows},     {cols + 19, 1}, {-cols, 1},
                                                   {-1, -rows}, {3 * cols, 2}, {0, 1},         {1, 0}};
  return table[static_cast<int>(order)];
}

/// Random values of either sign, in storage that is no longer than it must be and has NaNs in its gaps.
class RandomMatrix {
 public:
  RandomMatrix(Index rows, Index cols, Element element, Order order, std::mt19937& random) : values(rows * cols) {
    const auto [down, across] = strides(order, rows, cols);
    const Index bytes = element == Element::f16 || element == Element::bf16 ? 2 : 4;
    const Index tall = (rows - 1) * down, wide = (cols - 1) * across;
    storage_.assign((std::abs(tall) + std::abs(wide) + 1) * bytes, 0xff);
    unsigned char* origin = storage_.data() - (std::min<Index>(tall, 0) + std::min<Index>(wide, 0)) * bytes;
    operand = {origin, element, down, across};

    for (Index i = 0; i < rows * cols; ++i) {
      const Index row = i / cols, col = i % cols;
      if ((down == 0 && row > 0) || (across == 0 && col > 0)) {
        values[i] = values[down == 0 ? col : row * cols];
        continue;
      }
      std::uint32_t bits = (random() & 0x80ffffff) | 0x3f000000;
      if (element == Element::bf16) bits >>= 16;
      if (element == Element::f16) bits = (random() & 0x87ff) | 0x3800;
      std::memcpy(origin + (row * down + col * across) * bytes, &bits, bytes);
      values[i] = decode(bits, element);
    }
  }

  Operand operand;
  std::vector<double> values;

 private:
  std::vector<unsigned char> storage_;
};

struct Problem {
  Index m, n, k;
  Element a_element = Element::f32, b_element = Element::f32;
  Order a_order = Order::rows, b_order = Order::rows;
};

testing::AssertionResult matches_float64(decltype(Variant::multiply_add) multiply_add, const Problem& problem) {
  const auto [m, n, k, a_element, b_element, a_order, b_order] = problem;
  std::mt19937 random(m * 31 + n * 7 + k);
  const RandomMatrix a(m, k, a_element, a_order, random), b(k, n, b_element, b_order, random);
  const Index pitch = n + 3;
  const auto start = [](Index at) { return static_cast<float>(at % 7) - 3; };
  std::vector<float> c((m + 1) * pitch);
  for (Index at = 0; at < std::ssize(c); ++at) c[at] = start(at);

  multiply_add(m, n, k, a.operand, b.operand, c.data(), pitch);

  for (Index at = 0; at < std::ssize(c); ++at) {
    const Index i = at / pitch, j = at % pitch;
    double expected = start(at), tolerance = 0;
    if (i < m && j < n) {
      double magnitude = std::abs(expected);
      for (Index p = 0; p < k; ++p) {
        const double product = a.values[i * k + p] * b.values[p * n + j];
        expected += product;
        magnitude += std::abs(product);
      }
      tolerance = magnitude * static_cast<double>(k + 1) * 0x1p-24;  // the bound for a float sum in any order
    }
    if (!(std::abs(c[at] - expected) <= tolerance)) {
      return testing::AssertionFailure() << m << " x " << n << " x " << k << ", elements " << int(a_element) << " and "
                                         << int(b_element) << ", orders " << int(a_order) << " and " << int(b_order)
                                         << ": c(" << i << ", " << j << ") is " << c[at] << ", not " << expected;
    }
  }
  return testing::AssertionSuccess();
}

class Gemm : public testing::TestWithParam<Variant> {
 protected:
  static testing::AssertionResult right(const Problem& problem) {
    return matches_float64(GetParam().multiply_add, problem);
  }

  /// The operand's values as the product sees them: a row of them, times 1.
  static std::vector<float> converted(const void* data, Element element, Index count) {
    const float one = 1;
    std::vector<float> result(count);
    GetParam().multiply_add(1, count, 1, {&one, Element::f32, 1, 1}, {data, element, count, 1}, result.data(), count);
    return result;
  }
};

INSTANTIATE_TEST_SUITE_P(, Gemm, testing::ValuesIn(variants().begin(), variants().end()),
                         testing::PrintToStringParamName());

TEST_P(Gemm, EveryEdgeOfATile) {
  for (Index m = 1; m <= 13; ++m) {
    for (Index n = 1; n <= 81; ++n) ASSERT_TRUE(right({m, n, 17}));
  }
}

TEST_P(Gemm, EveryElementInEveryOrder) {
  for (int e = 0; e < 4; ++e) {
    for (int a = 0; a < order_count; ++a) {
      for (int b = 0; b < order_count; ++b) {
        ASSERT_TRUE(right({19, 32 + (a + b + e) % 2 * 3, 37, elements[e], elements[(e + a) % 4], Order(a), Order(b)}));
      }
    }
  }
}

TEST_P(Gemm, SizesPastEveryBlock) {
  EXPECT_TRUE(right({55, 275, 401}));
  EXPECT_TRUE(right({101, 259, 390, Element::bf16, Element::f16, Order::columns, Order::columns}));
  EXPECT_TRUE(right({7, 528, 9, Element::tf32, Element::f32}));
  EXPECT_TRUE(right({3, 5, 1200, Element::f16, Element::tf32, Order::flipped_rows, Order::sparse}));
}

TEST_P(Gemm, AnEmptyProductTouchesNothing) {
  const Operand none{nullptr, Element::f32, 1, 1};
  float c = 5;
  GetParam().multiply_add(0, 4, 4, none, none, nullptr, 4);
  GetParam().multiply_add(4, 0, 4, none, none, nullptr, 4);
  GetParam().multiply_add(1, 1, 0, none, none, &c, 1);
  EXPECT_EQ(c, 5);
}

TEST_P(Gemm, ReadsEverySixteenBitValue) {
  std::vector<std::uint16_t> all(65536);
  for (int i = 0; i < 65536; ++i) all[i] = i;
  for (const Element element : {Element::f16, Element::bf16}) {
    const std::vector<float> found = converted(all.data(), element, 65536);
    for (int i = 0; i < 65536; ++i) {
      const double expected = decode(i, element);
      ASSERT_TRUE(found[i] == expected || (std::isnan(found[i]) && std::isnan(expected))) << i << ": " << found[i];
    }
  }
}

TEST_P(Gemm, Tf32RoundsTiesAwayAndKeepsNaN) {
  const float low_nan = std::bit_cast<float>(0x7f800001), high_nan = std::bit_cast<float>(0xffffffff);
  const float in[] = {0x1.002p0F, -0x1.002p0F, 0x1.001ffep0F, -INFINITY, low_nan, high_nan};
  const std::vector<float> out = converted(in, Element::tf32, 6);
  EXPECT_EQ(std::vector(out.begin(), out.begin() + 4), (std::vector<float>{0x1.004p0F, -0x1.004p0F, 1, -INFINITY}));
  EXPECT_TRUE(std::isnan(out[4]) && std::isnan(out[5]));
}

TEST(GemmHook, ThreadsPackApart) {
  const auto work = [](Index m) {
    for (int i = 0; i < 4; ++i) EXPECT_TRUE(matches_float64(hooks::multiply_add, {m, 130, 150, Element::f16}));
  };
  const std::jthread other(work, 61);
  work(67);
}

}  // namespace
}  // namespace tegel::gemm
