#include "support/data.hpp"

namespace tegel::test {
namespace {

struct Sizes {
  Index batches, heads, key_heads, queries, keys, features, value_features;
};

/// The definition, in doubles. Inputs are (batch, position, head, feature), as a projection leaves them.
template <class T>
std::vector<double> reference(const Sizes& s, const std::vector<T>& query, const std::vector<T>& key,
                              const std::vector<T>& value, const ops::Attention& options) {
  const double scale = options.scale.value_or(1 / std::sqrt(s.features));
  std::vector<double> out(s.batches * s.heads * s.queries * s.value_features);
  for (Index row = 0; row < s.batches * s.heads * s.queries; ++row) {
    const Index batch = row / s.queries / s.heads;
    const Index head = row / s.queries % s.heads;
    const Index i = row % s.queries;
    const auto key_row = [&](Index j) { return (batch * s.keys + j) * s.key_heads + head / (s.heads / s.key_heads); };
    std::vector<double> scores(options.causal ? min(i + 1, s.keys) : s.keys);
    double peak = -1e300;
    for (Index j = 0; j < std::ssize(scores); ++j) {
      for (Index d = 0; d < s.features; ++d) {
        scores[j] += scale * static_cast<double>(query[((batch * s.queries + i) * s.heads + head) * s.features + d]) *
                     static_cast<double>(key[key_row(j) * s.features + d]);
      }
      peak = std::max(peak, scores[j]);
    }
    double total = 0;
    for (double& score : scores) total += score = std::exp(score - peak);
    for (Index j = 0; j < std::ssize(scores); ++j) {
      for (Index d = 0; d < s.value_features; ++d) {
        out[row * s.value_features + d] +=
            scores[j] / total * static_cast<double>(value[key_row(j) * s.value_features + d]);
      }
    }
  }
  return out;
}

/// Queries are large enough that a few keys get most of the weight, and outputs stay far from zero. `offset` misaligns.
template <class T>
void expect_attention(const Sizes& s, const ops::Attention& options, double tolerance, Index offset = 0) {
  Queue q;
  std::vector<T> query = noise<T>(s.batches * s.queries * s.heads * s.features, 1);
  for (T& x : query) x *= 16;
  const std::vector<T> key = noise<T>(s.batches * s.keys * s.key_heads * s.features, 2);
  const std::vector<T> value = noise<T>(s.batches * s.keys * s.key_heads * s.value_features, 3);
  std::vector<Buffer<T>> buffers;
  const auto upload = [&](std::vector<T> values, Index positions, Index heads, Index features) {
    values.insert(values.begin(), offset, T{});
    buffers.push_back(q.upload(values));
    return view(buffers.back().data() + offset, {s.batches, heads, positions, features},
                {positions * heads * features, features, heads * features, 1});
  };
  const auto out = poisoned<T>(q, s.batches, s.heads, s.queries, s.value_features);
  ops::attention(q, upload(query, s.queries, s.heads, s.features), upload(key, s.keys, s.key_heads, s.features),
                 upload(value, s.keys, s.key_heads, s.value_features), out, options);
  EXPECT_TRUE(near(q.download(out), reference(s, query, key, value, options), tolerance))
      << s.queries << " queries, " << s.keys << " keys, " << s.features << " features, causal " << options.causal;
}

TEST(Attention, FloatsWithAnyHeadSize) {
  for (const bool causal : {false, true}) {
    expect_attention<float>({2, 2, 1, 67, 45, 13, 7}, {.causal = causal}, 2e-5);
    expect_attention<float>({1, 1, 1, 33, 99, 70, 131}, {.causal = causal, .scale = -0.2}, 2e-5);
  }
  expect_attention<float>({1, 1, 1, 3, 5, 4, 4}, {.scale = 1e12}, 2e-5);
  expect_attention<float>({1, 1, 1, 3, 5, 4, 4}, {.scale = 0}, 2e-5);
}

TEST(Attention, HalvesWithGroupedHeadsAndUnequalLengths) {
  for (const bool causal : {false, true}) {
    expect_attention<f16>({2, 4, 2, 131, 300, 64, 64}, {.causal = causal}, 1e-3);
    expect_attention<f16>({1, 2, 1, 391, 261, 128, 128}, {.causal = causal}, 1e-3);
    expect_attention<f16>({1, 1, 1, 70, 77, 40, 40}, {.causal = causal}, 1e-3);
  }
  expect_attention<f16>({1, 1, 1, 1, 1, 64, 64}, {.causal = true}, 1e-3, 1);
}

TEST(Attention, HeadsOfAnySizeUpTo256) {
  expect_attention<f16>({1, 2, 1, 130, 201, 200, 136}, {.causal = true}, 1e-3);
  expect_attention<f16>({1, 1, 1, 200, 170, 256, 256}, {}, 1e-3);
  expect_attention<f16>({2, 1, 1, 67, 130, 72, 72}, {}, 1e-3);
}

TEST(Attention, FewQueriesOverManyKeys) {
  expect_attention<f16>({1, 7, 1, 1, 2100, 64, 64}, {}, 1e-3);
  expect_attention<f16>({1, 4, 2, 3, 1537, 128, 99}, {}, 1e-3);
  expect_attention<f16>({1, 2, 1, 2, 2100, 64, 64}, {.scale = 1e7}, 1e-3);
}

TEST(Attention, ManyCausalTilesInBf16) {
  const Index heads = Queue().device().kind == DeviceKind::cpu ? 2 : Queue().device().compute_units;
  expect_attention<bf16>({1, heads, 1, 300, 300, 64, 64}, {.causal = true}, 8e-3);
}

// One key then gets all of a row's weight. At the smaller scales, only some rows' scores count as large.
TEST(Attention, HugeScores) {
  for (const double scale : {500.0, 1e7, 1e12, 1e30}) {
    expect_attention<f16>({1, 1, 1, 70, 300, 64, 64}, {.causal = scale == 1e7, .scale = scale}, 1e-3);
  }
  expect_attention<bf16>({1, 1, 1, 140, 300, 64, 64}, {.causal = true, .scale = 1e12}, 8e-3);
}

TEST(Attention, NoKeysGiveZeros) { expect_attention<f16>({1, 2, 2, 5, 0, 64, 64}, {}, 0); }

TEST(Attention, TwoAxesAndASharedBatch) {
  Queue q;
  const auto query = q.upload(std::vector<float>{0, 0, 100, 0}, 2, 1, 1, 2);
  const auto key = q.upload(std::vector<float>{1, 0, 0, 1}, 1, 1, 2, 2);
  const auto value = q.upload(std::vector<float>{2, 4}, 1, 1, 2, 1);
  const auto out = poisoned<float>(q, 2, 1, 1, 1);
  ops::attention(q, query, key, value, out);
  EXPECT_TRUE(near(q.download(out), {3, 2}, 1e-6));
  ops::attention(q, view(query.data(), 2, 2), view(key.data(), 2, 2), view(value.data(), 2, 1), view(out.data(), 2, 1),
                 {.causal = true});
  EXPECT_TRUE(near(q.download(out), {2, 2}, 1e-6));
}

TEST(Attention, RefusesShapesThatDoNotFit) {
  Queue q;
  const auto in = q.allocate<float>(1000);
  const auto out = q.allocate<float>(1000);
  const auto with = [&](const Dims& a, const Dims& b, const Dims& c, const Dims& d) {
    return [&, a, b, c, d] {
      ops::attention(q, view(in.data(), a), view(in.data(), b), view(in.data(), c), view(out.data(), d));
    };
  };
  EXPECT_TRUE(throws<ArgumentError>(with({4}, {4}, {4}, {4}), "attention: query has shape (4)", "axes"));
  EXPECT_TRUE(throws<ArgumentError>(with({3, 4}, {5, 2}, {5, 4}, {3, 4}), "same features"));
  EXPECT_TRUE(throws<ArgumentError>(with({3, 4}, {5, 4}, {6, 4}, {3, 4}), "same positions"));
  EXPECT_TRUE(throws<ArgumentError>(with({3, 4}, {5, 4}, {5, 2}, {3, 4}), "value's features"));
  EXPECT_TRUE(throws<ArgumentError>(with({3, 3, 4}, {2, 5, 4}, {3, 5, 4}, {3, 3, 4}), "must divide"));
  EXPECT_TRUE(throws<ArgumentError>(with({3, 1, 3, 4}, {2, 1, 5, 4}, {3, 1, 5, 4}, {3, 1, 3, 4}), "batches"));
  const auto square = view(in.data(), 4, 4);
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::attention(q, square, square, square, square); }, "overlaps query"));
}

}  // namespace
}  // namespace tegel::test
