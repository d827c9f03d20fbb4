#include "support/data.hpp"

namespace tegel::test {
namespace {

void expect_batch_norm(Index batch, Index inner, bool are_last, float size) {
  constexpr Index channels = 5;
  const auto channel_of = [&](Index i) { return are_last ? i % channels : i / inner % channels; };
  std::vector<float> x = noise<float>(batch * channels * inner, 1);
  const std::vector<float> w = noise<float>(channels, 2), b = noise<float>(channels, 3);
  std::vector<double> means(channels), variances(channels), expected;
  const auto count = static_cast<double>(batch * inner);
  for (Index i = 0; i < std::ssize(x); ++i)
    means[channel_of(i)] += (x[i] = (x[i] + static_cast<float>(channel_of(i))) * size) / count;
  for (Index i = 0; i < std::ssize(x); ++i)
    variances[channel_of(i)] += std::pow(x[i] - means[channel_of(i)], 2) / count;
  for (Index i = 0; i < std::ssize(x); ++i) {
    const Index c = channel_of(i);
    expected.push_back((x[i] - means[c]) / std::sqrt(variances[c] + 0.01) * w[c] + b[c]);
  }
  Queue q;
  const auto in = q.upload(x), out = poisoned<float>(q, x.size()), weight = q.upload(w), bias = q.upload(b);
  const auto mean = poisoned<float>(q, channels), variance = poisoned<float>(q, channels);
  const auto shaped = [&](float* data) {
    return view(data, {batch, channels, inner}, {channels * inner, are_last ? 1 : inner, are_last ? channels : 1});
  };
  ops::BatchNorm norm{.mean = mean, .variance = variance, .epsilon = 0.01};
  ops::batch_norm(q, shaped(in.data()), weight, bias, shaped(out.data()), norm);
  EXPECT_TRUE(near(q.download(out), expected, 1e-5)) << batch << " x " << inner;
  EXPECT_TRUE(near(q.download(mean), means, 2e-6 * size));
  if (size > 1) return;
  EXPECT_TRUE(near(q.download(variance), variances, 1e-6));
  norm.training = false;
  ops::batch_norm(q, shaped(in.data()), weight, bias, shaped(in.data()), norm);
  EXPECT_TRUE(near(q.download(in), expected, 1e-5));
}

TEST(BatchNorm, TakesAnyShapeAndChannelsLast) {
  expect_batch_norm(3, 1028, false, 1);
  expect_batch_norm(3, 67, true, 1);
  expect_batch_norm(301, 1, false, 1);
  expect_batch_norm(67, 3, false, 1);
  expect_batch_norm(1, 1, false, 1);
  expect_batch_norm(2, 131, false, 1e30F);
}

}  // namespace
}  // namespace tegel::test
