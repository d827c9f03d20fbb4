// What Python cannot reach: function objects. tests/python has the other masks.
#include "support/data.hpp"

namespace tegel::test {
namespace {

/// Each head sees chunks of its own size, and scores are capped.
struct CappedChunks {
  float cap;

  TEGEL_FN static bool sees(Index /*batch*/, Index head, Index query, Index key) {
    return query / (70 + 30 * head) == key / (70 + 30 * head);
  }
  TEGEL_FN float operator()(float score, Index /*batch*/, Index /*head*/, Index query, Index key) const {
    return cap * tanh(score / cap) + static_cast<float>(query - key) / 64;
  }
  TEGEL_FN float derivative(float score, Index /*batch*/, Index /*head*/, Index /*query*/, Index /*key*/) const {
    return 1 - tanh(score / cap) * tanh(score / cap);
  }
};

TEST(MaskedAttention, AFunctionObjectChangesAndHidesScores) {
  constexpr Index heads = 2, length = 151, width = 9, size = heads * length * width;
  std::vector<double> in[3];
  for (int i = 0; i < 3; ++i) in[i] = noise<double>(size, i + 1);
  const std::vector<double> pulls = noise<double>(size, 4);
  const auto attended = [&] {
    std::vector<double> out(size);
    for (Index i = 0; i < heads * length; ++i) {
      double total = 0;
      for (Index j = i - i % length; j < i - i % length + length; ++j) {
        if (!CappedChunks::sees(0, i / length, i % length, j % length)) continue;
        double score = 0;
        for (Index f = 0; f < width; ++f) score += 2 * in[0][i * width + f] * in[1][j * width + f];
        const double weight = std::exp(3 * std::tanh(score / 3) + static_cast<double>(i - j) / 64);
        for (Index f = 0; f < width; ++f) out[i * width + f] += weight * in[2][j * width + f];
        total += weight;
      }
      for (Index f = 0; f < width; ++f) out[i * width + f] /= total;
    }
    return out;
  };

  Queue q;
  const auto upload = [&](const std::vector<double>& values) {
    return q.upload(std::vector<float>(values.begin(), values.end()), heads, length, width);
  };
  const auto query = upload(in[0]), key = upload(in[1]), value = upload(in[2]);
  const auto output = [&] { return poisoned<float>(q, heads, length, width); };
  const decltype(output()) out = output(), of[] = {output(), output(), output()};
  const auto sums = poisoned<float>(q, heads, length);
  ops::attention(q, query, key, value, out, {.scale = 2}, {.log_sum_exp = sums}, CappedChunks{3});
  const std::vector<double> expected = attended();
  EXPECT_TRUE(near(q.download(out), expected, 1e-5));

  ops::attention_backward(q, query, key, value, out, upload(pulls), {of[0], of[1], of[2]}, {.scale = 2},
                          {.log_sum_exp = sums}, CappedChunks{3});
  for (int i = 0; i < 3; ++i) {
    const std::vector<float> found = q.download(of[i]);
    for (const Index at : {Index{0}, 69 * width + 3, 70 * width, 150 * width + 8, 251 * width + 1, size - 1}) {
      in[i][at] += 1e-7;
      const std::vector<double> moved = attended();
      in[i][at] -= 1e-7;
      double slope = 0;
      for (Index k = 0; k < size; ++k) slope += pulls[k] * (moved[k] - expected[k]) / 1e-7;
      EXPECT_NEAR(found[at], slope, 1e-5) << "input " << i << " at " << at;
    }
  }
}

struct CountedScores {
  int* calls;

  TEGEL_FN static bool sees(Index query, Index key) { return key == query; }
  TEGEL_FN float operator()(float score, Index /*batch*/, Index /*head*/, Index /*query*/, Index /*key*/) const {
    atomic_add(*calls, 1);
    return score;
  }
};

TEST(MaskedAttention, TilesThatAreHiddenWholeAreNotRead) {
  std::vector<float> values = noise<float>(200, 1);
  const std::vector<double> expected(values.begin(), values.begin() + 64);
  // A weight of zero would not keep these out of a product.
  std::fill(values.begin() + 64, values.end(), NumericLimits<float>::quiet_NaN());
  Queue q;
  const auto data = q.upload(values, 200, 1);
  const auto out = poisoned<float>(q, 64, 1);
  const auto calls = q.upload({0});
  ops::attention(q, slice(data, Range(0, 64)), data, data, out, {}, {}, CountedScores{calls.data()});
  EXPECT_TRUE(near(q.download(out), expected, 1e-6));
  EXPECT_EQ(q.download(calls)[0], 64);
}

}  // namespace
}  // namespace tegel::test
