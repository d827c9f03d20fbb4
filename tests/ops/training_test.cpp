// The calls of C++, whose kernels are compiled ahead of time. tests/python compares the same plans with PyTorch.
#include "support/data.hpp"

namespace tegel::test {
namespace {

template <class F>
std::vector<double> tabulated(Index rows, Index cols, F f) {
  std::vector<double> values(rows * cols);
  for (Index i = 0; i < rows * cols; ++i) values[i] = f(i / cols, i % cols);
  return values;
}

template <class F>
double summed(Index count, F f) {
  double sum = 0;
  for (Index i = 0; i < count; ++i) sum += f(i);
  return sum;
}

TEST(Training, CrossEntropyAndSoftmaxGradient) {
  Queue q;
  for (const Index n : {33, 4101}) {
    const std::vector<float> x = noise<float>(3 * n, 1);
    const std::vector<Index> labels{n - 1, -100, 7};
    const auto totals =
        tabulated(3, 1, [&](Index i, Index) { return summed(n, [&](Index j) { return std::exp(x[i * n + j]); }); });
    const auto chance = [&](Index i, Index j) { return std::exp(x[i * n + j]) / totals[i]; };
    const auto data = q.upload(x, 3, n), chances = poisoned<float>(q, 3, n), grad_in = poisoned<float>(q, 3, n);
    ops::softmax(q, data, chances);
    ops::softmax_backward(q, chances, data, grad_in);
    const auto means = tabulated(
        3, 1, [&](Index i, Index) { return summed(n, [&](Index j) { return chance(i, j) * x[i * n + j]; }); });
    EXPECT_TRUE(near(q.download(grad_in),
                     tabulated(3, n, [&](Index i, Index j) { return chance(i, j) * (x[i * n + j] - means[i]); }),
                     1e-7));

    const auto losses = poisoned<float>(q, 3);
    ops::cross_entropy(q, data, q.upload(labels), losses, data);
    EXPECT_TRUE(near(q.download(losses), {-std::log(chance(0, n - 1)), 0, -std::log(chance(2, 7))}, 1e-5));
    EXPECT_TRUE(near(q.download(data),
                     tabulated(3, n, [&](Index i, Index j) { return i == 1 ? 0 : chance(i, j) - int{j == labels[i]}; }),
                     1e-6));
  }
}

TEST(Training, RmsNormWithItsResidualAndGradient) {
  Queue q;
  for (const Index n : {33, 4101}) {
    const std::vector<float> x = noise<float>(19 * n, 1), w = noise<float>(n, 2);
    const auto scales = tabulated(19, 1, [&](Index i, Index) {
      return 1 /
             std::sqrt(summed(n, [&](Index j) { return 4.0 * x[i * n + j] * x[i * n + j]; }) / static_cast<double>(n) +
                       1e-5);
    });
    const auto unit = [&](Index i, Index j) { return 2 * x[i * n + j] * scales[i]; };
    const auto data = q.upload(x, 19, n), total = q.upload(x, 19, n), out = poisoned<float>(q, 19, n);
    const auto weight = q.upload(w), grad_weight = poisoned<float>(q, n);
    ops::add_rms_norm<ops::Activation::relu>(q, data, total, weight, out, total);
    EXPECT_TRUE(near(q.download(out),
                     tabulated(19, n, [&](Index i, Index j) { return std::fmax(unit(i, j) * w[j], 0); }), 1e-6));
    ops::rms_norm_backward(q, total, weight, data, out, grad_weight);
    EXPECT_TRUE(near(
        q.download(grad_weight),
        tabulated(1, n, [&](Index, Index j) { return summed(19, [&](Index i) { return unit(i, j) * x[i * n + j]; }); }),
        1e-5));
  }
}

TEST(Training, GroupedAndPackedProducts) {
  constexpr Index m = 50, k = 136, n = 67;
  Queue q;
  const std::vector<f16> a = noise<f16>(m * k, 1);
  std::vector<f16> b = noise<f16>(3 * n * k, 2);
  // Multiples of 1/8 up to 7/8, which each group has, lose nothing in four bits.
  for (Index i = 0; i < 3 * n * k; ++i) b[i] = i % k % 32 == 0 ? 0.875F : std::rint(7 * static_cast<float>(b[i])) / 8;
  const auto products = [&](auto group_of) {
    return tabulated(m, n, [&](Index i, Index j) {
      return summed(k, [&](Index l) {
        return static_cast<double>(a[i * k + l]) * static_cast<double>(b[(group_of(i) * n + j) * k + l]);
      });
    });
  };
  const auto x = q.upload(a, m, k), c = poisoned<f16>(q, m, n), scales = poisoned<f16>(q, n, 5);
  const auto weights = q.upload(b, 3, n, k);
  ops::grouped_matmul(q, x, view(weights.data(), {3, k, n}, {n * k, 1, k}), q.upload({13, 0, 37}), c);
  EXPECT_TRUE(near(q.download(c), products([](Index i) { return i < 13 ? 0 : 2; }), 0x1p-7));

  const auto packed = q.allocate<std::uint8_t>(n, 96);
  ops::quantize_weight(q, slice(weights, 1), packed, scales, 32);
  ops::quantized_linear(q, x, packed, scales, c, 32);
  EXPECT_TRUE(near(q.download(c), products([](Index) { return 1; }), 0x1p-7));
}

}  // namespace
}  // namespace tegel::test
