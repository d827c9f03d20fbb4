#include "stream/streams.hpp"

// Reductions, scans, compaction and histograms.
namespace tegel::test {
namespace {

constexpr float nan = std::numeric_limits<float>::quiet_NaN();
constexpr float inf = std::numeric_limits<float>::infinity();
constexpr Affine unchanged{1, 0};

/// The running compositions along the middle axis of outer x length x inner maps.
std::vector<Affine> composed(std::vector<Affine> maps, Index length, Index inner) {
  for (Index i = 0; i < static_cast<Index>(maps.size()); ++i) {
    if (i / inner % length > 0) maps[i] = Then{}(maps[i - inner], maps[i]);
  }
  return maps;
}

std::vector<Dims> shapes_of_lines() {
  return {{1, 1, 1},   {1, 70001, 1}, {3, 4099, 1}, {130, 33, 1}, {41, 3, 1},
          {2, 300, 3}, {2, 1001, 9},  {3, 5, 1100}, {1, 1, 20},   {1, size_for_device(2, 3'000'001), 1}};
}

TEST(Reduce, KeepsTheOrderAlongAnyAxis) {
  Queue q;
  for (const Dims& shape : shapes_of_lines()) {
    const auto maps = random_maps(AnyLayout(shape).size());
    const auto running = composed(maps, shape[1], shape[2]);
    std::vector<Affine> expected;
    for (Index i = 0; i < shape[0] * shape[2]; ++i) {
      expected.push_back(running[((i / shape[2] + 1) * shape[1] - 1) * shape[2] + i % shape[2]]);
    }
    const auto out = filled(q, {shape[0], shape[2]}, Affine{});
    reduce(q, Stored<Affine>(q, maps, shape), out, with_identity(Then{}, unchanged), along(-2));
    EXPECT_TRUE(out.read() == expected) << to_string(shape);
  }
}

TEST(Reduce, TakesSeveralAxesOfAPermutedTensorInRowMajorOrder) {
  Queue q;
  const auto maps = random_maps(5 * 7 * 11);
  const Stored<Affine> in(q, maps);
  const auto out = filled(q, {1, 11, 1}, Affine{});
  reduce(q, view(in.data(), {7, 11, 5}, {11, 1, 77}), out, with_identity(Then{}, unchanged), along(2, 0));
  std::vector<Affine> expected(11, unchanged);
  for (int i = 0; i < 385; ++i) {
    expected[i / 5 % 11] = Then{}(expected[i / 5 % 11], maps[i / 55 * 11 + i / 5 % 11 + i % 5 * 77]);
  }
  EXPECT_TRUE(out.read() == expected);
}

TEST(Reduce, SumsHalvesInFloatWithTheSameBitsEachTime) {
  Queue q;
  const Index count = size_for_device(40'003, 5'000'011);
  auto values = noise<bf16>(count, 1);
  for (bf16& value : values) value = bf16(static_cast<float>(value) + 1);
  double sum = 0;
  for (Index i = 1; i < count; ++i) sum += static_cast<double>(values[i]);
  const Stored<bf16> in(q, values);
  const auto out = filled(q, 3, nan);
  for (int run = 0; run < 3; ++run) reduce(q, view(in.data() + 1, count - 1), view(out.data() + run, 1));
  EXPECT_NEAR(out.read()[0], sum, 5e-7 * sum);
  EXPECT_EQ(out.read(), std::vector<float>(3, out.read()[0]));
}

struct Product {
  TEGEL_FN float operator()(float a, float b) const { return a * b; }
};

TEST(Reduce, TransformsPropagatesNanAndWritesTheIdentityForNothing) {
  Queue q;
  const auto out = filled(q, 1, 7.0F);
  const auto greatest = [&](const std::vector<float>& a, const std::vector<float>& b) {
    reduce(q, mapped(Product{}, Stored<float>(q, a), Stored<float>(q, b)), out, maximum{});
    return out.read()[0];
  };
  EXPECT_EQ(greatest({5, 4, 3, 2, 1}, {-1}), -1);
  EXPECT_TRUE(std::isnan(greatest({1, nan, inf}, {1, 1, 1})));
  EXPECT_EQ(greatest({}, {}), -inf);
  EXPECT_TRUE(throws<ArgumentError>([&] { greatest({1, 2}, {1, 2, 3}); }, "(2) and (3) do not broadcast"));
}

TEST(Reduce, RefusesBadAxesAndOutputs) {
  Queue q;
  const auto x = filled(q, {2, 3}, Affine{2, 3});
  const auto out = filled(q, 2, Affine{});
  const auto with = [&](const AnyTensor<Affine>& target, const Dims& axes) {
    return [=, &q, &x] { reduce(q, x, target, with_identity(Then{}, unchanged), along(axes)); };
  };
  EXPECT_TRUE(throws<ArgumentError>(with(out, Dims(2)), "no axis 2", "(2, 3)"));
  EXPECT_TRUE(throws<ArgumentError>(with(out, {1, -1}), "twice"));
  EXPECT_TRUE(throws<ArgumentError>(with(out, Dims(0)), "shape (2)", "needs (3) or (1, 3)"));
  EXPECT_TRUE(throws<ArgumentError>(with(view(x.data(), 2), Dims(1)), "overlaps the input"));
  EXPECT_TRUE(out.read() == std::vector<Affine>(2));
  reduce(q, view(x.data(), Dims(2, 0)), out, with_identity(Then{}, unchanged), along(1));
  EXPECT_TRUE(out.read() == std::vector<Affine>(2, unchanged));
}

TEST(Argmax, FindsTheFirstAndTreatsNanAsPyTorchDoes) {
  Queue q;
  const Stored<float> in(q, {nan, inf, inf, nan, nan, nan, -inf, -inf, 2, 1}, {5, 2});
  const auto out = filled<Index>(q, 5, 9);
  argmax(q, in, out, along(1));
  EXPECT_EQ(out.read(), (std::vector<Index>{0, 1, 0, 0, 0}));
  argmin(q, in, out, along(1));
  EXPECT_EQ(out.read(), (std::vector<Index>{0, 1, 0, 0, 1}));
  nanargmax(q, in, out, along(1));
  EXPECT_EQ(out.read(), (std::vector<Index>{1, 0, -1, 0, 0}));
  nanargmin(q, in, view(out.data(), 1));
  EXPECT_EQ(out.read()[0], 6);
  EXPECT_TRUE(throws<ArgumentError>([&] { argmax(q, view(in.data(), 0), view(out.data(), 1)); }, "no element"));

  auto many = random_integers<float>(9 * 8000, 0, 50);
  many[9 * 4321 + 2] = many[9 * 7000 + 2] = 60;
  const Stored<float> tall(q, many, {8000, 9});
  const auto rows = filled<Index>(q, 9, -5);
  argmax(q, tall, rows, along(0));
  EXPECT_EQ(rows.read()[2], 4321);
  argmax(q, tall, view(rows.data(), 1));
  EXPECT_EQ(rows.read()[0], 9 * 4321 + 2);
}

TEST(Scan, KeepsTheOrderAlongAnyAxis) {
  Queue q;
  for (const Dims& shape : shapes_of_lines()) {
    const auto maps = random_maps(AnyLayout(shape).size());
    const Stored<Affine> x(q, maps, shape);
    const auto out = filled(q, shape, Affine{});
    auto expected = composed(maps, shape[1], shape[2]);
    scan(q, x, out, with_identity(Then{}, unchanged), along(1));
    EXPECT_TRUE(out.read() == expected) << to_string(shape);
    exclusive_scan(q, x, x, with_identity(Then{}, unchanged), deterministic, along(1));
    for (Index i = x.size() - 1; i >= 0; --i)
      expected[i] = i / shape[2] % shape[1] > 0 ? expected[i - shape[2]] : unchanged;
    EXPECT_TRUE(x.read() == expected) << to_string(shape);
  }
}

TEST(Scan, SumsHalvesInFloatAndRepeatsItsBitsOnRequest) {
  Queue q;
  for (const Index count : {Index{0}, Index{1}, Index{257}, size_for_device(40'001, 9'000'001)}) {
    const auto values = noise<f16>(count, 2);
    std::vector<double> sums(count + 1);
    for (Index i = 0; i < count; ++i) sums[i + 1] = sums[i] + static_cast<double>(values[i]);
    const Stored<f16> in(q, values);
    const auto out = filled(q, count, nan);
    exclusive_scan(q, in, out);
    EXPECT_TRUE(near(out.read(), {sums.begin(), sums.end() - 1}, 1e-2));
    scan(q, in, out, deterministic);
    const auto first = out.read();
    EXPECT_TRUE(near(first, {sums.begin() + 1, sums.end()}, 1e-2));
    for (int run = 0; run < 3; ++run) {
      scan(q, in, out, plus{}, deterministic);
      EXPECT_TRUE(out.read() == first);
    }
  }
}

TEST(Scan, RefusesBadOperands) {
  Queue q;
  const auto x = filled(q, {2, 3}, Affine{2, 3});
  const auto with = [&](const AnyTensor<Affine>& in, const AnyTensor<Affine>& out, const Dims& axes) {
    return [=, &q] { scan(q, in, out, with_identity(Then{}, unchanged), along(axes)); };
  };
  EXPECT_TRUE(throws<ArgumentError>(with(x, view(x.data(), 6), Dims(0)), "shape (6)", "(2, 3)"));
  EXPECT_TRUE(throws<ArgumentError>(with(view(x.data(), 5), view(x.data() + 1, 5), Dims(0)), "overlaps"));
  EXPECT_TRUE(throws<ArgumentError>(with(x, x, Dims(-3)), "no axis -3"));
  EXPECT_TRUE(throws<ArgumentError>(with(x, x, {0, 1}), "exactly one"));
}

struct Positive {
  TEGEL_FN bool operator()(int x) const { return x > 0; }
};

TEST(Compact, KeepsTheOrderAndReportsAFullOutput) {
  Queue q;
  const auto count = filled(q, 1, -1);
  for (const Index size : {Index{0}, Index{5}, size_for_device(20'011, 2'000'003)}) {
    const auto values = random_integers(size, -9, 9);
    std::vector<int> expected;
    for (const int value : values) {
      if (value > 0) expected.push_back(value);
    }
    const auto kept = static_cast<int>(expected.size());
    expected.resize(size, -1);
    const auto out = filled(q, size, -1);
    compact(q, Stored<int>(q, values), out, count, Positive{});
    EXPECT_TRUE(out.read() == expected) << size;
    EXPECT_EQ(count.read()[0], kept);
  }
  const auto out = filled(q, 3, -1);
  compact(q, Stored<int>(q, {1, 0, 2, 3}), view(out.data(), 2), count, Positive{});
  EXPECT_TRUE(throws<KernelError>([&] { q.wait(); }, "room for 2 values but there are 3"));
  EXPECT_EQ(out.read(), (std::vector<int>{1, 2, -1}));
  EXPECT_TRUE(throws<ArgumentError>([&] { compact(q, out, out, count, Positive{}); }, "overlaps the input"));
}

struct AsOftenAsItSays {
  TEGEL_FN Some<int, 3> operator()(int x) const {
    Some<int, 3> some;
    for (int i = 0; i < x; ++i) some.push(10 * x + i);
    return some;
  }
};

TEST(Compact, TakesSeveralValuesFromAnElement) {
  Queue q;
  const auto out = filled(q, 7, -1);
  const auto count = filled(q, 1, -1);
  compact(q, mapped(AsOftenAsItSays{}, Stored<int>(q, {2, 0, 3, 1})), out, count);
  EXPECT_EQ(out.read(), (std::vector<int>{20, 21, 30, 31, 32, 10, -1}));
  EXPECT_EQ(count.read()[0], 6);
  compact(q, mapped(AsOftenAsItSays{}, Stored<int>(q, {4})), out, count);
  EXPECT_TRUE(throws<KernelError>([&] { q.wait(); }, "pushed 4 values but its Some holds 3"));
}

TEST(Histogram, CountsAsHistcDoes) {
  Queue q;
  const auto counts = filled(q, 4, nan);
  const Stored<float> edges(q, {nan, 4, 0, 1, 0.999F, -0.001F, 4.001F, inf, -inf, 3.5F});
  histogram(q, edges, counts, 0, 4);
  EXPECT_EQ(counts.read(), (std::vector<float>{2, 1, 0, 2}));
  histogram(q, view(edges.data(), 0), counts, 0, 4);
  EXPECT_EQ(counts.read(), std::vector<float>(4));
  EXPECT_TRUE(throws<ArgumentError>([&] { histogram(q, edges, counts, 2, 2); }, "2 to 2", "must rise"));
  EXPECT_TRUE(throws<ArgumentError>([&] { histogram(q, edges, counts, 0, HUGE_VAL); }, "finite"));
  EXPECT_TRUE(throws<ArgumentError>([&] { histogram(q, edges, view(counts.data(), 0), 0, 1); }, "1 to 2^30 bins"));
}

TEST(Histogram, RoundsAtTheEdgesOfBinsAsADivisionDoes) {
  Queue q;
  for (const float high : {0.7F, 3.0F, 1234.567F, 1e-20F}) {
    constexpr int bins = 1000;
    const float low = -high / 7;
    std::vector<float> values;
    std::vector<Index> expected(bins);
    for (int edge = 1; edge < bins; ++edge) {
      const float x = low + (high - low) / bins * static_cast<float>(edge);
      values.insert(values.end(), {std::nextafter(x, -inf), x, std::nextafter(x, inf)});
    }
    for (const float x : values) ++expected[static_cast<int>((x - low) * bins / (high - low))];
    const auto counts = filled<Index>(q, bins, -1);
    histogram(q, Stored<float>(q, values), counts, static_cast<double>(low), static_cast<double>(high));
    EXPECT_TRUE(counts.read() == expected) << high;
  }
}

TEST(Histogram, TakesFewBinsAndMoreThanSharedMemoryHolds) {
  Queue q;
  for (const Index bins : {1, 256, 4096, 131072}) {
    auto values = random_integers<float>(50'021, 0, bins);
    for (Index i = 1000; i < 30000; ++i) values[i] = values[0];
    std::vector<Index> expected(bins);
    for (const float value : values) ++expected[static_cast<Index>(value)];
    const auto counts = filled<Index>(q, bins, -1);
    histogram(q, Stored<float>(q, values), counts, 0, static_cast<double>(bins));
    EXPECT_TRUE(counts.read() == expected) << bins;
  }
}

}  // namespace
}  // namespace tegel::test
