#include "support/data.hpp"

namespace tegel::test {
namespace {

template <class T>
void expect_leaky_relu(Index count, Index in_offset, Index out_offset) {
  Queue q;
  const auto values = noise<T>(count + 16, 1);
  const auto in = q.upload(values);
  auto out = q.upload(std::vector<T>(count + 16, T(7)));
  ops::leaky_relu(q, view(in.data() + in_offset, count), view(out.data() + out_offset, count), 0.25);
  std::vector<double> expected(count + 16, 7);
  for (Index i = 0; i < count; ++i) {
    const auto x = static_cast<double>(values[in_offset + i]);
    expected[out_offset + i] = x > 0 ? x : x / 4;
  }
  EXPECT_TRUE(near(q.download(out), expected, 0)) << count << " " << in_offset << " " << out_offset;
}

TEST(LeakyRelu, AnyLengthAndAlignment) {
  for (const Index count : {0, 1, 1023, 1024, 5003}) {
    for (const Index offset : {0, 1, 2}) {
      expect_leaky_relu<float>(count, offset, 2 * offset);
      expect_leaky_relu<bf16>(count, 3 * offset, offset);
    }
  }
}

TEST(LeakyRelu, InPlace) {
  Queue q;
  auto x = q.upload(std::vector<float>{-2, 0, 3, -8}, 2, 2);
  ops::leaky_relu(q, transposed(x), transposed(x), 0.5);
  EXPECT_EQ(q.download(x), (std::vector<float>{-1, 0, 3, -4}));
}

TEST(LeakyRelu, RefusesBadOutputsAndWritesNothing) {
  Queue q;
  auto x = q.upload(counting<float>(16, -16));
  const auto into = [&](const AnyTensor<float>& out) {
    return [=, &q, &x] { ops::leaky_relu(q, view(x.data(), 2, 2), out); };
  };
  EXPECT_TRUE(throws<ArgumentError>(into(view(x.data() + 8, 4)), "shape (4)", "(2, 2)"));
  EXPECT_TRUE(throws<ArgumentError>(into(view(x.data() + 1, 2, 2)), "overlaps the input"));
  EXPECT_TRUE(throws<ArgumentError>(into(transposed(view(x.data(), 2, 2))), "overlaps the input"));
  EXPECT_TRUE(throws<ArgumentError>(into(view(x.data() + 8, {2, 2}, {0, 1})), "repeat elements"));
  EXPECT_TRUE(throws<ArgumentError>(into(view(x.data() + 8, {2, 2}, {1, 1})), "repeat elements"));
  EXPECT_EQ(q.download(x), counting<float>(16, -16));
}

TEST(Copy, PermutesBroadcastsReversesAndConverts) {
  Queue q;
  const auto in = q.upload(counting<int>(60));
  auto out = poisoned<float>(q, 5, 2, 3, 4);
  ops::copy(q, view(in.data() + 40, {5, 2, 3, 4}, {1, 0, -20, 5}), out);
  std::vector<int> expected(120);
  for (int i = 0; i < 120; ++i) expected[i] = 40 + i / 24 - i / 4 % 3 * 20 + i % 4 * 5;
  EXPECT_TRUE(near(q.download(out), {expected.begin(), expected.end()}, 0));
}

TEST(Copy, SaturatesFloatsToIntegers) {
  Queue q;
  auto out = q.allocate<std::uint8_t>(4);
  ops::copy(q, q.upload(std::vector{300.0F, std::nanf(""), -3e9F, 1.5F}), out);
  EXPECT_TRUE(near(q.download(out), {255, 0, 0, 1}, 0));
}

TEST(Fill, TouchesOnlyItsView) {
  Queue q;
  auto x = q.upload(counting<int>(6), 2, 3);
  ops::fill(q, slice(x, whole, 1), -1);
  ops::fill(q, slice(x, 1, 2), -2);
  EXPECT_EQ(q.download(x), (std::vector<int>{0, -1, 2, 3, -1, -2}));
}

TEGEL_FN void count_others(Thread t, Span<const f16> values, Span<unsigned> others) {
  if (values(t.global.x).bits != f16(1.5F).bits) atomic_add(others(0), 1);
}

TEST(Fill, MoreThanTwoToThe31Halves) {
  constexpr Index count = 3'270'680'000;
  Queue q;
  if (detail::arch::cpu_runs_real_threads) GTEST_SKIP() << "too slow with real threads";
#ifndef __OPTIMIZE__
  if (q.device().kind == DeviceKind::cpu) GTEST_SKIP() << "takes minutes without optimisation";
#endif
  if (q.device().memory_bytes < 5 * count) GTEST_SKIP() << "needs a device with 16 GB";
  auto halves = q.allocate<f16>(count);
  auto others = q.upload(std::vector<unsigned>{0});
  ops::fill(q, halves, 1.5F);
  ops::fill(q, slice(halves, count - 2), 0.0F);
  q.launch<count_others>(Grid::over(count), halves, others);
  EXPECT_EQ(q.download(others)[0], 1U);
  EXPECT_TRUE(near(q.download(slice(halves, Range(count - 3, count))), {1.5, 0, 1.5}, 0));
}

}  // namespace
}  // namespace tegel::test
