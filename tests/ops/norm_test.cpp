#include "ops/fitted.hpp"
#include "ops/lines.hpp"

namespace tegel::test {
namespace {

void normalize(std::vector<double>& line, bool centred, double epsilon) {
  const auto count = static_cast<double>(line.size());
  double sum = 0;
  double squares = 0;
  for (const double x : line) sum += centred ? x : 0;
  for (const double x : line) squares += (x - sum / count) * (x - sum / count);
  for (double& x : line) x = (x - sum / count) / std::sqrt(squares / count + epsilon);
}

template <class T>
void expect_norm(Queue& q, const LineShape& s, const std::vector<T>& values, bool centred, double relative,
                 double absolute) {
  const std::vector<T> weights = noise<T>(s.length, 7);
  const std::vector<T> biases = noise<T>(s.length, 8);
  const auto weight = q.upload(weights);
  const auto bias = q.upload(biases);
  const auto op = [&](const AnyTensor<T>& in, const AnyTensor<T>& out) {
    centred ? ops::layer_norm(q, in, weight, bias, out, {.epsilon = 0.01})
            : ops::rms_norm(q, in, weight, out, {.epsilon = 0.01});
  };
  const auto reference = [&](std::vector<double>& line) {
    normalize(line, centred, 0.01);
    for (Index i = 0; i < s.length; ++i) {
      line[i] = line[i] * static_cast<double>(weights[i]) + (centred ? static_cast<double>(biases[i]) : 0);
    }
  };
  expect_lines<T>(q, s, values, op, reference, relative, absolute);
}

TEST(Norms, MatchFloat64) {
  Queue q;
  for (const LineShape& s : row_shapes) {
    for (const bool centred : {true, false}) {
      expect_norm(q, s, drifting<float>(s.size(), 3, 1), centred, 0, 4e-6);
      expect_norm(q, s, drifting<bf16>(s.size(), 3, 1), centred, 0x1p-8, 4e-6);
    }
  }
}

TEST(Norms, MatchFloat64WithKernelsThatFitTheirLines) {
  using ops::detail::HeldLines, ops::detail::ShortLines;
  Queue q;
  if (ops::kit::machine_of(q).is_cpu) GTEST_SKIP() << "these are kernels of a GPU";
  for (const LineShape& s : std::vector<LineShape>{{70, 50},
                                                   {3, 1031, 1, 3, 3},
                                                   {300, 96},
                                                   {1, 70, 37},
                                                   {301, 12, 1, 4, 4},
                                                   {7301, 12, 1, 4, 4},
                                                   {101, 24},
                                                   {31, 84},
                                                   {1301, 2}}) {
    const std::vector<bf16> weights = noise<bf16>(s.length, 7), biases = noise<bf16>(s.length, 8);
    const auto weight = q.upload(weights), bias = q.upload(biases);
    const auto op = [&](AnyTensor<bf16> in, AnyTensor<bf16> out) {
      for (AnyTensor<bf16>* t : {&in, &out}) {
        if (s.inner > 1) *t = view(t->data(), Dims{s.inner, s.length}, Dims{1, s.inner});
      }
      run_fitted<HeldLines<bf16, bf16, bf16, 2, 1, 1, 16, 4, 15>, HeldLines<bf16, bf16, bf16, 2, 1, 1, 12, 128, 15>,
                 HeldLines<bf16, bf16, bf16, 2, 0, 8, 3, 4, 15>, HeldLines<bf16, bf16, bf16, 2, 2, 1, 6, 16, 15>,
                 HeldLines<bf16, bf16, bf16, 2, 1, 4, 3, 1, 15>, HeldLines<bf16, bf16, bf16, 2, 1, 4, 3, 2, 15>,
                 HeldLines<bf16, bf16, bf16, 2, 0, 4, 1, 32, 15>, ShortLines<bf16, bf16, bf16, 2, 2, 1>>(
          q,
          [&](ops::kit::Plan& plan) { ops::detail::plan_norm(plan, "layer_norm", true, in, weight, bias, out, {}); });
    };
    const auto reference = [&](std::vector<double>& line) {
      normalize(line, true, 1e-5);
      for (Index i = 0; i < s.length; ++i)
        line[i] = line[i] * static_cast<double>(weights[i]) + static_cast<double>(biases[i]);
    };
    for (const float size : {3.0F, 1e30F})
      expect_lines<bf16>(q, s, drifting<bf16>(s.size(), size), op, reference, 0x1p-8, 4e-6);
  }
}

TEST(Norms, StreamWhatTheCachesCannotHold) {
  if (detail::arch::cpu_runs_real_threads) GTEST_SKIP() << "this is a path of the CPU";
  Queue q;
  const LineShape s{2800, 3001, 1, 1, 3};
  expect_norm(q, s, drifting<bf16>(s.size(), 3, 1), true, 0x1p-8, 4e-6);
  const LineShape fewer{1400, 3001, 1, 1, 3};
  expect_norm(q, fewer, drifting<float>(fewer.size(), 3, 1), false, 0, 4e-6);
}

TEST(Norms, KeepALargeMeanApartFromTheVariance) {
  Queue q;
  for (const Index length : {37, 1000, 70001}) {
    // The mean itself is known only to half a unit in its last place, 0.0005.
    expect_norm(q, {2, length}, drifting<float>(2 * length, 3, 10000), true, 0, 2e-3);
    expect_norm(q, {2, length}, std::vector<float>(2 * length, 12345.678F), true, 0, 0);
  }
}

// At 1e17 only the sum over a whole long line overflows, and at 3e38 the mean and the distances from it do too.
TEST(Norms, TakeValuesWhoseSquaresOverflow) {
  Queue q;
  for (const LineShape& s : {LineShape{70, 3}, LineShape{37, 131}, LineShape{3, 9001}, LineShape{1, 300001}}) {
    for (const float size : {1e17F, 1e19F, 3e38F}) {
      std::vector<float> values = noise<float>(s.size(), 3);
      for (Index i = 0; i < s.size(); ++i) values[i] *= i / 2000 % 3 == 1 || i / s.length == 2 ? 1 : size;
      const std::vector<bf16> halves(values.begin(), values.end());
      expect_norm(q, s, values, true, 0, 4e-6);
      expect_norm(q, s, values, false, 0, 4e-6);
      expect_norm(q, s, halves, true, 0x1p-8, 4e-6);
    }
  }
  expect_norm(q, {2, 1024}, std::vector<bf16>(2048, bf16(0x1p127F)), true, 0, 0);
}

TEST(Norms, TakeHugeValuesInLinesThatLieSideBySide) {
  Queue q;
  std::vector<float> values = noise<float>(Index{700} * 37, 3);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] *= i % 37 % 3 == 0 ? 1e30F : 1;
  const auto in = q.upload(values, 700, 37);
  const auto out = poisoned<float>(q, 700, 37);
  ops::layer_norm(q, transposed(in), transposed(out));
  std::vector<double> expected;
  for (Index col = 0; col < 37; ++col) {
    std::vector<double> line(700);
    for (Index i = 0; i < 700; ++i) line[i] = values[i * 37 + col];
    normalize(line, true, 1e-5);
    expected.insert(expected.end(), line.begin(), line.end());
  }
  EXPECT_TRUE(near(q.download(transposed(out)), expected, 4e-6));
}

TEST(Norms, TreatInfinitiesAndNanAsPyTorchDoes) {
  Queue q;
  for (const Index length : {5, 37, 20000}) {
    std::vector<float> values = noise<float>(3 * length, 1);
    values[1] = std::numeric_limits<float>::infinity();
    values[2 * length - 1] = std::nanf("");
    for (const bool centred : {true, false}) {
      expect_norm(q, {3, length}, values, centred, 0, 4e-6);
      expect_norm(q, {3, length}, std::vector<bf16>(values.begin(), values.end()), centred, 0x1p-8, 4e-6);
    }
  }
}

TEST(Norms, TakeSeveralAxesWithAnyStrides) {
  Queue q;
  const std::vector<float> values = noise<float>(4 * 5 * 6, 1);
  const std::vector<float> weights = noise<float>(5 * 6, 2);
  const auto in = q.upload(values);
  const auto weight = q.upload(weights);
  const auto out = poisoned<float>(q, 4 * 5 * 6);
  const Dims shape{4, 5, 6};
  // Packed; with neighbouring lines side by side; and with the two axes swapped, so that they form no line.
  const Dims layouts[] = {{30, 6, 1}, {1, 24, 4}, {30, 1, 5}};
  for (const Dims& from : layouts) {
    for (const Dims& to : layouts) {
      std::vector<double> plain;
      std::vector<double> weighted;
      for (Index row = 0; row < 4; ++row) {
        std::vector<double> line(30);
        for (Index i = 0; i < 30; ++i) line[i] = values[AnyLayout(shape, from).offset_of(row * 30 + i)];
        std::vector<double> scaled = line;
        normalize(line, true, 1e-5);
        normalize(scaled, false, 1e-5);
        plain.insert(plain.end(), line.begin(), line.end());
        for (Index i = 0; i < 30; ++i) weighted.push_back(scaled[i] * double{weights[i / 6 + i % 6 * 5]});
      }
      const auto target = view(out.data(), shape, to);
      ops::layer_norm(q, view(in.data(), shape, from), target, {.axes = 2});
      EXPECT_TRUE(near(q.download(target), plain, 1e-6));
      ops::rms_norm(q, view(in.data(), shape, from), view(weight.data(), Dims{5, 6}, Dims{1, 5}), target);
      EXPECT_TRUE(near(q.download(target), weighted, 1e-6));
    }
  }
}

TEST(Norms, WorkInPlace) {
  Queue q;
  for (const Index length : {100, 3000}) {
    const std::vector<float> values = noise<float>(length, 1);
    const auto both = q.upload(values);
    ops::layer_norm(q, both, both);
    std::vector<double> expected(values.begin(), values.end());
    normalize(expected, true, 1e-5);
    EXPECT_TRUE(near(q.download(both), expected, 2e-6));
  }
}

TEST(Norms, RefuseBadOperands) {
  Queue q;
  const auto in = q.upload(counting<float>(6), 2, 3);
  const auto out = q.upload(counting<float>(6), 2, 3);
  const auto two = q.upload(counting<float>(2));
  const auto three = q.upload(counting<float>(3));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::rms_norm(q, in, two, out); }, "weight has shape (2)", "needs (3)"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::layer_norm(q, in, three, in, out); }, "bias has shape (2, 3)"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::rms_norm(q, in, slice(out, 1), out); }, "overlaps the weight"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::rms_norm(q, in, three); }, "output has shape (3)"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::layer_norm(q, in, out, {.axes = 3}); }, "3 axes", "1 to 2"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::rms_norm(q, in, three, out, {.axes = 2}); }, "2 axes", "shape (3)"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::layer_norm(q, in, out, {.epsilon = -1}); }, "epsilon"));
  EXPECT_EQ(q.download(out), counting<float>(6));
}

}  // namespace
}  // namespace tegel::test
