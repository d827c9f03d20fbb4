// The kernels for models that only plans which compile on demand choose are clean, and right against double.
#include <tegel/testing.hpp>

#include "support/data.hpp"
#include "tegel/ops/attention/masked_plan.hpp"
#include "tegel/ops/matmul/grouped_plan.hpp"
#include "tegel/ops/matmul/quantized_plan.hpp"
#include "tegel/ops/training/plan.hpp"
#include "tegel/ops/transpose/plan.hpp"

namespace tegel::test {
namespace {

namespace plans = ops::detail;

/// Runs a plan for a Hopper GPU of two multiprocessors, so that blocks go from item to item.
template <class... Kernels, class Planner>
::testing::AssertionResult runs_clean_on_hopper(Queue& q, const Planner& planner) {
  return runs_clean([&] {
    ops::kit::Machine machine = ops::kit::machine_of<true>(q);
    machine.compute_units = 2;
    machine.compiles_on_demand = true;
    ops::kit::run_plan<ops::kit::Kernels<Kernels...>>(q, "op", machine, planner);
  });
}

std::vector<double> widened(const std::vector<f16>& values) { return {values.begin(), values.end()}; }

template <class T>
std::vector<T> repeated(const std::vector<T>& values, Index times) {
  std::vector<T> all;
  for (Index i = 0; i < times; ++i) all.insert(all.end(), values.begin(), values.end());
  return all;
}

TEST(ModelOps, StagedShortLines) {
  constexpr Index count = 7301, length = 5;
  Queue q;
  const auto x = q.upload(noise<float>(count * length, 1), length, count);
  const auto y = q.allocate<float>(count, length);
  EXPECT_TRUE((runs_clean_on_hopper<plans::GatherStaged<float, float, 1, 8, 2>>(
      q, [&](ops::kit::Plan& plan) { plans::plan_transpose(plan, x, y, 0, 1); })));
  EXPECT_EQ(q.download(y), q.download(transposed(x)));
  EXPECT_TRUE((runs_clean_on_hopper<plans::HeldLines<float, float, float, 2, 1, 1, 6, 1, 3>>(
      q, [&](ops::kit::Plan& plan) { plans::plan_norm(plan, "layer_norm", true, y, {}, {}, y, {}); })));
}

/// The query's heads are all alike, and share one of keys.
void test_causal_gradient(Index length, Index heads) {
  constexpr Index width = 24;
  const Index size = length * width;
  const std::vector<f16> given[] = {noise<f16>(size, 1), noise<f16>(size, 2), noise<f16>(size, 3), noise<f16>(size, 4)};
  const auto queries = widened(given[0]), keys = widened(given[1]), values = widened(given[2]),
             pulls = widened(given[3]);
  const auto dot = [](const std::vector<double>& a, Index i, const std::vector<double>& b, Index j) {
    double sum = 0;
    for (Index f = 0; f < width; ++f) sum += a[i * width + f] * b[j * width + f];
    return sum;
  };
  std::vector<double> out(size), grad_query(size), grad_key(size), grad_value(size);
  std::vector<float> log_sum_exp;
  for (Index i = 0; i < length; ++i) {
    double total = 0;
    for (Index j = 0; j <= i; ++j) total += std::exp(dot(queries, i, keys, j));
    log_sum_exp.push_back(static_cast<float>(std::log(total)));
    for (Index j = 0; j <= i; ++j) {
      const double weight = std::exp(dot(queries, i, keys, j)) / total;
      for (Index f = 0; f < width; ++f)
        out[i * width + f] += weight * values[j * width + f],
            grad_value[j * width + f] += weight * pulls[i * width + f];
    }
    for (Index j = 0; j <= i; ++j) {
      const double slope =
          std::exp(dot(queries, i, keys, j)) / total * (dot(pulls, i, values, j) - dot(pulls, i, out, i));
      for (Index f = 0; f < width; ++f)
        grad_query[i * width + f] += slope * keys[j * width + f],
            grad_key[j * width + f] += slope * queries[i * width + f];
    }
  }
  Queue q;
  const auto upload = [&](const std::vector<f16>& one, Index count) {
    return q.upload(repeated(one, count), count, length, width);
  };
  const auto a = upload(given[0], heads), b = upload(given[1], 1), c = upload(given[2], 1), d = upload(given[3], heads),
             e = upload({out.begin(), out.end()}, heads);
  const auto sums = q.upload(repeated(log_sum_exp, heads), heads, length);
  const auto grad_a = poisoned<f16>(q, heads, length, width), grad_b = poisoned<f16>(q, 1, length, width),
             grad_c = poisoned<f16>(q, 1, length, width);
  EXPECT_TRUE((runs_clean_on_hopper<plans::StartGradient<f16, 64>, plans::WarpgroupGradient<f16, 64>,
                                    plans::FinishGradient<f16>, plans::SumHeads<f16>>(q, [&](plans::Plan& plan) {
    plans::plan_attention_backward(plan, {a, b, c, e}, {grad_a, grad_b, grad_c, d}, {}, {},
                                   {.causal = true, .scale = 1}, {.log_sum_exp = sums}, false);
  })));
  const auto count = static_cast<double>(heads);
  for (Index i = 0; i < size; ++i) grad_key[i] *= count, grad_value[i] *= count;
  EXPECT_TRUE(near(q.download(grad_a), repeated(grad_query, heads), 5e-3));
  EXPECT_TRUE(near(q.download(grad_b), grad_key, 5e-3 * count));
  EXPECT_TRUE(near(q.download(grad_c), grad_value, 5e-3 * count));
}

TEST(ModelOps, TheFusedGradientOfCausalAttention) { test_causal_gradient(261, 1); }
TEST(ModelOps, TheSameWithItsHeadsInSplits) { test_causal_gradient(37, 18); }

TEST(ModelOps, GroupedProducts) {
  constexpr Index m = 339, n = 104, k = 72;
  const auto left = noise<f16>(m * k, 1), right = noise<f16>(3 * k * n, 2);
  std::vector<double> expected(m * n);
  for (Index i = 0; i < 331 * n * k; ++i) {
    const Index row = i / k / n, col = i / k % n;
    expected[i / k] += static_cast<double>(left[row * k + i % k]) *
                       static_cast<double>(right[((row < 131 ? 0 : 2) * k + i % k) * n + col]);
  }
  Queue q;
  const auto a = q.upload(left, m, k);
  const auto b = q.upload(right, 3, k, n);
  const auto sizes = q.upload(std::vector<int>{131, 0, 200});
  const auto c = poisoned<f16>(q, m, n);
  EXPECT_TRUE((runs_clean_on_hopper<plans::ListGroups, plans::WarpgroupGrouped<f16, plans::narrow, false>>(
      q, [&](plans::Plan& plan) { plans::plan_grouped_matmul(plan, a, b, sizes, c, false); })));
  EXPECT_TRUE(near(q.download(c), expected, 1e-2));
}

void test_packed_weight(Index n, Index k, double rounding) {
  const Index m = 3, groups = k / 64;
  const auto rows = noise<f16>(m * k, 1), factors = noise<f16>(n * groups, 2);
  std::vector<std::uint8_t> bytes(n * k / 2);
  std::vector<double> expected(m * n);
  for (Index i = 0; i < n * k; ++i) {
    const auto value = static_cast<int>(i * i / 7 % 16);
    bytes[i / 32 * 16 + i % 8 * 2 + i % 32 / 16] += value << i % 16 / 8 * 4;
    for (Index row = 0; row < m; ++row)
      expected[row * n + i / k] +=
          (value - 8) * static_cast<double>(factors[i / 64]) * static_cast<double>(rows[row * k + i % k]);
  }
  Queue q;
  const auto x = q.upload(rows, m, k), scales = q.upload(factors, n, groups), out = poisoned<f16>(q, m, n);
  const auto packed = q.upload(bytes, n, k / 2);
  EXPECT_TRUE((runs_clean_on_hopper<plans::StreamedQuantized<f16, 4, 64, 8>, plans::SumSplits<f16>>(
      q, [&](plans::Plan& plan) { plans::plan_quantized_linear(plan, x, packed, scales, out, 64); })));
  EXPECT_TRUE(near(q.download(out), expected, rounding));
}

TEST(ModelOps, AFewRowsTimesAPackedWeight) { test_packed_weight(131, 1088, 0.07); }
TEST(ModelOps, APackedWeightInSplits) { test_packed_weight(35, 5184, 0.13); }

TEST(ModelOps, StreamedNorms) {
  constexpr Index m = 43, n = 1004;
  const auto given = noise<double>(m * n, 1), pulls = noise<double>(m * n, 2), gains = noise<double>(n, 3);
  std::vector<double> normed(m * n), grad_in(m * n), grad_gain(n);
  for (Index i = 0; i < m * n; i += n) {
    double squares = 0, along = 0;
    for (Index j = 0; j < n; ++j)
      squares += 4.0 * given[i + j] * given[i + j], along += 2.0 * given[i + j] * pulls[i + j] * gains[j];
    const double scale = 1 / std::sqrt(squares / n + 1e-5);
    for (Index j = 0; j < n; ++j) {
      const double x = 2 * given[i + j] * scale;
      normed[i + j] = x * gains[j];
      grad_in[i + j] = (pulls[i + j] * gains[j] - x * along * scale / n) * scale;
      grad_gain[j] += x * pulls[i + j];
    }
  }
  Queue q;
  const auto x = q.upload(noise<float>(m * n, 1), m, n), g = q.upload(noise<float>(m * n, 2), m, n),
             out = poisoned<float>(q, m, n), total = poisoned<float>(q, m, n), grad_x = poisoned<float>(q, m, n);
  const auto weight = q.upload(noise<float>(n, 3)), grad_weight = poisoned<float>(q, n);
  EXPECT_TRUE((runs_clean_on_hopper<plans::StreamedAddNorm<float, float, 64, 16, 3, false, 0>,
                                    plans::StreamedNormGradient<float, float, 64, 16, 3, false, false>,
                                    plans::SumRows<float, float>>(q, [&](plans::Plan& plan) {
    plans::plan_add_norm(plan, false, {x, weight, {}}, x, out, total, {}, ops::Activation::none);
    plans::plan_norm_backward(plan, false, {total, weight, {}}, g, {grad_x, grad_weight, {}}, {});
  })));
  EXPECT_TRUE(near(q.download(out), normed, 1e-5));
  EXPECT_TRUE(near(q.download(grad_x), grad_in, 1e-5));
  EXPECT_TRUE(near(q.download(grad_weight), grad_gain, 1e-5));
}

// The rows reach past shared memory and the registers, and end within a run.
TEST(ModelOps, LossesOfLongRows) {
  constexpr Index m = 3, n = 70001, pitch = 70004;
  const auto given = noise<float>(m * pitch, 1);
  const std::vector<int> numbers{n - 1, 5, 66000};
  std::vector<double> expected, gradient(given.begin(), given.end());
  for (Index i = 0; i < m; ++i) {
    double* const row = &gradient[i * pitch];
    double total = 0;
    for (Index j = 0; j < n; ++j) total += std::exp(row[j]);
    expected.push_back(std::log(total) - row[numbers[i]]);
    for (Index j = 0; j < n; ++j) row[j] = std::exp(row[j]) / total - (j == numbers[i] ? 1 : 0);
  }
  Queue q;
  const auto all = q.upload(given, m, pitch);
  const auto logits = slice(all, whole, Range(0, n));
  const auto labels = q.upload(numbers);
  const auto losses = poisoned<float>(q, m);
  EXPECT_TRUE(runs_clean_on_hopper<plans::LongLosses<float>>(
      q, [&](plans::Plan& plan) { plans::plan_cross_entropy(plan, logits, labels, losses, logits, {}); }));
  EXPECT_TRUE(near(q.download(losses), expected, 1e-5));
  EXPECT_TRUE(near(q.download(all), gradient, 2e-7));
}

}  // namespace
}  // namespace tegel::test
