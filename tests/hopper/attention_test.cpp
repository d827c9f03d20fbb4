// The forms of Hopper's attention kernel, which only plans that compile on demand choose.
#include "support/data.hpp"

namespace tegel::test {
namespace {

using ops::detail::KeysIn;
constexpr Index width = 64;

template <KeysIn Where, int Consumers>
void attend_on_demand(Queue& q, const ops::detail::AttentionOperands& tensors, const ops::Attention& options,
                      const ops::AttentionMask& mask) {
  using namespace ops::detail;
  Machine machine = machine_of<true>(q);
  machine.compute_units = 6;
  machine.compiles_on_demand = true;
  run_plan<Kernels<WarpgroupAttention<f16, width, Consumers, keys_for(width, Consumers), static_cast<int>(Where)>,
                   MergeKeys<f16>, ListSegments<0>, CheckPages>>(
      q, "attention", machine, [&](Plan& plan) { plan_masked_attention(plan, tensors, options, mask); });
}

/// Adds the output of one query, for keys that are also the values, and its log-sum-exp.
void add_attended(const f16* query, const std::vector<const f16*>& keys, std::vector<double>& out,
                  std::vector<double>& sums) {
  std::vector<double> row(width);
  double total = 0;
  for (const f16* key : keys) {
    double score = 0;
    for (Index f = 0; f < width; ++f) score += static_cast<double>(query[f]) * static_cast<double>(key[f]);
    for (Index f = 0; f < width; ++f) row[f] += std::exp(score) * static_cast<double>(key[f]);
    total += std::exp(score);
  }
  for (const double x : row) out.push_back(keys.empty() ? 0 : x / total);
  sums.push_back(std::fmax(std::log(total), -1000));
}

std::vector<float> floored(std::vector<float> values) {
  for (float& value : values) value = value < -1000 ? -1000 : value;
  return values;
}

TEST(HopperAttention, AWindow) {
  Queue q;
  if (!ops::kit::builds_mma_async || !has_mma_async(q)) GTEST_SKIP() << "it needs sm_90a, or real threads";
  constexpr Index queries = 801, keys = 603;
  const std::vector<f16> a = noise<f16>(2 * queries * width, 1), b = noise<f16>(keys * width, 2);
  const auto query = q.upload(a, 2, queries, width), key = q.upload(b, 1, keys, width),
             out = poisoned<f16>(q, 2, queries, width);
  const auto sums = poisoned<float>(q, 2, queries);
  for (const Index before : {0, 150}) {
    attend_on_demand<KeysIn::window, 2>(q, {query, key, key, out}, {.causal = true, .scale = 1},
                                        {.before = before, .log_sum_exp = sums});
    std::vector<double> expected, logarithms;
    for (Index i = 0; i < 2 * queries; ++i) {
      std::vector<const f16*> seen;
      for (Index j = max(i % queries - before, 0); j <= min(i % queries, keys - 1); ++j) seen.push_back(&b[j * width]);
      add_attended(&a[i * width], seen, expected, logarithms);
    }
    EXPECT_TRUE(near(q.download(out), expected, 1e-3)) << before;
    EXPECT_TRUE(near(floored(q.download(sums)), logarithms, 1e-4)) << before;
  }
}

TEST(HopperAttention, FourWarpgroups) {
  Queue q;
  if (!ops::kit::builds_mma_async || !has_mma_async(q)) GTEST_SKIP() << "it needs sm_90a, or real threads";
  constexpr Index heads = 6, queries = 451, keys = 443;
  const std::vector<f16> a = noise<f16>(heads * queries * width, 1), b = noise<f16>(keys * width, 2);
  const auto query = q.upload(a, heads, queries, width), key = q.upload(b, 1, keys, width),
             out = poisoned<f16>(q, heads, queries, width);
  const auto sums = poisoned<float>(q, heads, queries);
  attend_on_demand<KeysIn::all, 4>(q, {query, key, key, out}, {.causal = true, .scale = 1}, {.log_sum_exp = sums});
  std::vector<double> expected, logarithms;
  for (Index i = 0; i < heads * queries; ++i) {
    std::vector<const f16*> seen;
    for (Index j = 0; j <= min(i % queries, keys - 1); ++j) seen.push_back(&b[j * width]);
    add_attended(&a[i * width], seen, expected, logarithms);
  }
  EXPECT_TRUE(near(q.download(out), expected, 1e-3));
  EXPECT_TRUE(near(q.download(sums), logarithms, 1e-4));
}

TEST(HopperAttention, PagesAndLengths) {
  Queue q;
  if (!ops::kit::builds_mma_async || !has_mma_async(q)) GTEST_SKIP() << "it needs sm_90a, or real threads";
  constexpr Index group = 3, capacity = 1536;
  for (const std::vector<int>& lengths : {std::vector{1301, 7}, std::vector{0, 128, 1536, 16, 129, 31}}) {
    for (const Index page : {Index{16}, Index{48}, capacity}) {
      const auto batches = std::ssize(lengths), count = capacity / page;
      const std::vector<f16> a = noise<f16>(batches * group * width, 1), values = noise<f16>(capacity * width, 2);
      std::vector<f16> pool(batches * capacity * width, NumericLimits<f16>::quiet_NaN());
      std::vector<int> table(batches * count, -5);
      std::vector<double> expected, logarithms;
      for (Index b = 0; b < batches; ++b) {
        std::vector<const f16*> seen;
        for (Index j = 0; j < lengths[b]; ++j) {
          const Index number = table[b * count + j / page] = static_cast<int>((count - 1 - j / page) * batches + b);
          seen.push_back(&values[(j + b) % capacity * width]);
          std::copy_n(seen.back(), width, &pool[(number * page + j % page) * width]);
        }
        for (Index h = 0; h < group; ++h) add_attended(&a[(b * group + h) * width], seen, expected, logarithms);
      }
      const auto query = q.upload(a, batches, group, 1, width), key = q.upload(pool, batches * count, 1, page, width);
      const auto out = poisoned<f16>(q, batches, group, 1, width);
      const auto sums = poisoned<float>(q, batches, group, 1);
      const auto pages = q.upload(table, batches, count);
      const auto key_lengths = q.upload(lengths);
      ops::AttentionMask mask{.aligns_ends = true, .key_lengths = key_lengths, .log_sum_exp = sums};
      if (count > 1) mask.pages = pages;
      attend_on_demand<KeysIn::cache, 1>(q, {query, key, key, out}, {.causal = true, .scale = 1}, mask);
      EXPECT_TRUE(near(q.download(out), expected, 1e-3)) << batches << " batches, pages of " << page;
      EXPECT_TRUE(near(floored(q.download(sums)), logarithms, 1e-4)) << batches << " batches, pages of " << page;
    }
  }
}

}  // namespace
}  // namespace tegel::test
