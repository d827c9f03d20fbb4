#include "ops/fitted.hpp"

namespace tegel::test {
namespace {

/// `image` is (count, channels, rows, cols), and `filter` is (outputs, channels / groups, rows, cols).
template <class T>
std::vector<double> convolved(const std::vector<T>& inputs, const Coord<4>& image, const std::vector<T>& weights,
                              const Coord<4>& filter, const ops::Conv2d& conv) {
  const auto in = view(inputs.data(), RowMajor<dyn, dyn, dyn, dyn>(image));
  const auto taps = view(weights.data(), RowMajor<dyn, dyn, dyn, dyn>(filter));
  const auto window = [&](Index n, Index k, Index top, Index left) {
    double sum = 0;
    for (Index tap = 0; tap < taps.size() / filter[0]; ++tap) {
      const Index c = tap / filter[3] / filter[2];
      const Index i = tap / filter[3] % filter[2];
      const Index j = tap % filter[3];
      const Coord<4> at{n, k / (filter[0] / conv.groups) * filter[1] + c, top + i * conv.dilation.rows,
                        left + j * conv.dilation.cols};
      sum += static_cast<double>(in.load(at, fill(0))) * static_cast<double>(taps(k, c, i, j));
    }
    return sum;
  };
  const Index bottom = image[2] + conv.padding.rows.after - (filter[2] - 1) * conv.dilation.rows;
  const Index right = image[3] + conv.padding.cols.after - (filter[3] - 1) * conv.dilation.cols;
  std::vector<double> sums;
  for (Index plane = 0; plane < image[0] * filter[0]; ++plane) {
    for (Index top = -conv.padding.rows.before; top < bottom; top += conv.stride.rows) {
      for (Index left = -conv.padding.cols.before; left < right; left += conv.stride.cols) {
        sums.push_back(window(plane / filter[0], plane % filter[0], top, left));
      }
    }
  }
  return sums;
}

template <class T = float>
void expect_conv2d(const Coord<4>& image, const Coord<4>& filter, const ops::Conv2d& conv) {
  Queue q;
  const auto inputs = noise<T>(AnyLayout(image).size(), 1);
  const auto weights = noise<T>(AnyLayout(filter).size(), 2);
  const Coord<2> plane = conv.output_shape({image[2], image[3]}, {filter[2], filter[3]});
  const auto out = poisoned<float>(q, image[0], filter[0], plane[0], plane[1]);
  ops::conv2d(q, q.upload(inputs, image[0], image[1], image[2], image[3]),
              q.upload(weights, filter[0], filter[1], filter[2], filter[3]), out, conv);
  const auto terms = static_cast<double>(filter[1] * filter[2] * filter[3]);
  EXPECT_TRUE(near(q.download(out), convolved(inputs, image, weights, filter, conv), 1e-7 * (terms + 4)))
      << to_string(image) << " under " << to_string(filter);
}

TEST(Conv2d, MatchesFloat64) {
  expect_conv2d({1, 1, 70, 131}, {1, 1, 9, 9}, {.padding = 4});
  expect_conv2d({1, 1, 5, 1100}, {1, 1, 2, 4}, {.padding = {{0, 3}, {7, 0}}});
  expect_conv2d({1, 1, 40, 50}, {1, 1, 35, 67}, {.padding = {5, 20}});
  expect_conv2d({2, 4, 9, 21}, {6, 2, 3, 3}, {.padding = 1, .groups = 2});
  expect_conv2d({2, 3, 19, 37}, {2, 3, 3, 2}, {.stride = {2, 3}, .padding = {1, 4}, .dilation = {3, 2}});
  expect_conv2d({3, 2, 4, 5}, {2, 1, 1, 1}, {.groups = 2});
  expect_conv2d({1, 0, 4, 20}, {2, 0, 3, 3}, {});
  expect_conv2d({1, 1, 2, 2}, {1, 1, 3, 3}, {});
  expect_conv2d<bf16>({1, 2, 33, 70}, {1, 2, 5, 5}, {.padding = 2});
}

TEST(Conv2d, TakesManyChannels) {
  expect_conv2d({3, 23, 7, 11}, {13, 23, 3, 3}, {.padding = 1});
  expect_conv2d({2, 18, 9, 70}, {26, 9, 3, 4}, {.stride = {2, 1}, .padding = {{0, 3}, {5, 1}}, .groups = 2});
  expect_conv2d({1, 5, 2, 3}, {259, 5, 1, 1}, {});
  expect_conv2d<bf16>({2, 12, 8, 15}, {16, 12, 2, 3}, {.stride = {1, 2}, .padding = 2, .dilation = {3, 2}});
}

TEST(Conv2d, TakesChannelsLast) {
  Queue q;
  const auto inputs = noise<float>(2 * 15 * 5 * 6, 1);
  const auto weights = noise<float>(9 * 15 * 3 * 3, 2);
  const auto channels_last = [](const auto& buffer, Index n, Index c, Index h, Index w) {
    return view(buffer.data(), Dims{n, c, h, w}, Dims{h * w * c, 1, w * c, c});
  };
  const auto in = q.allocate<float>(inputs.size()), filter = q.allocate<float>(weights.size());
  const auto out = poisoned<float>(q, 2 * 9 * 5 * 6);
  const auto found = poisoned<float>(q, 2, 9, 5, 6);
  ops::copy(q, q.upload(inputs, 2, 15, 5, 6), channels_last(in, 2, 15, 5, 6));
  ops::copy(q, q.upload(weights, 9, 15, 3, 3), channels_last(filter, 9, 15, 3, 3));
  ops::conv2d(q, channels_last(in, 2, 15, 5, 6), channels_last(filter, 9, 15, 3, 3), channels_last(out, 2, 9, 5, 6),
              {.padding = 1});
  ops::copy(q, channels_last(out, 2, 9, 5, 6), found);
  EXPECT_TRUE(
      near(q.download(found), convolved(inputs, {2, 15, 5, 6}, weights, {9, 15, 3, 3}, {.padding = 1}), 1.4e-5));
}

struct AddPlace {
  TEGEL_FN float operator()(float sum, Index image, Index channel, Index row, Index col) const {
    return sum + static_cast<float>(image + 2 * (channel % 3) - row % 2 + col % 5);
  }
};

/// A layer of halves whose tensors all have their channels last, or first.
void expect_layer(const Coord<4>& image, const Coord<4>& filter, const ops::Conv2d& conv, bool channels_last) {
  Queue q;
  std::vector<Buffer<f16>> buffers;
  const auto ordered = [&](const std::vector<f16>& values, const Coord<4>& s) {
    buffers.push_back(q.allocate<f16>(values.size()));
    const auto t = view(buffers.back().data(), Dims(s),
                        channels_last ? Dims(s[1] * s[2] * s[3], 1, s[1] * s[3], s[1]) : AnyLayout(s).strides());
    ops::copy(q, q.upload(values, s), t);
    return t;
  };
  const auto inputs = noise<f16>(AnyLayout(image).size(), 1), weights = noise<f16>(AnyLayout(filter).size(), 2);
  const Coord<2> plane = conv.output_shape({image[2], image[3]}, {filter[2], filter[3]});
  std::vector<double> expected = convolved(inputs, image, weights, filter, conv);
  for (Index i = 0; i < std::ssize(expected); ++i) {
    const Index planes = i / plane[1] / plane[0];
    expected[i] += double{AddPlace{}(0, planes / filter[0], planes % filter[0], i / plane[1] % plane[0], i % plane[1])};
  }
  const auto out = ordered(std::vector<f16>(expected.size(), NAN), {image[0], filter[0], plane[0], plane[1]});
  ops::conv2d(q, ordered(inputs, image), ordered(weights, filter), out, conv, AddPlace{});
  EXPECT_TRUE(near(q.download(out), expected, 0x1p-5))
      << to_string(image) << " under " << to_string(filter) << ", channels last: " << channels_last;
}

TEST(Conv2d, LayersWithAnEpilogue) {
  for (const bool last : {false, true}) {
    expect_layer({3, 72, 7, 9}, {40, 72, 3, 3}, {.padding = 1}, last);
    expect_layer({2, 3, 21, 18}, {16, 3, 7, 7}, {.stride = 2, .padding = 3}, last);
    expect_layer({2, 32, 6, 11}, {24, 16, 2, 3}, {.stride = {1, 3}, .padding = {{0, 2}, {1, 0}}, .groups = 2}, last);
    expect_layer({2, 19, 9, 8}, {9, 19, 2, 2}, {.padding = 2, .dilation = {3, 2}}, last);
    expect_layer({2, 24, 9, 7}, {33, 24, 1, 1}, {}, last);
    expect_layer({2, 40, 9, 7}, {33, 40, 1, 1}, {}, last);
    expect_layer({2, 40, 9, 7}, {16, 40, 1, 1}, {.stride = 2}, last);
    expect_layer({2, 3, 20, 31}, {8, 3, 10, 10}, {.stride = 10}, last);
    expect_layer({2, 12, 9, 17}, {12, 1, 5, 3}, {.stride = {1, 2}, .padding = 2, .groups = 12}, last);
    expect_layer({1, 40, 16, 24}, {40, 1, 7, 7}, {.padding = 3, .groups = 40}, last);
    expect_layer({2, 40, 8, 16}, {40, 4, 3, 3}, {.padding = 1, .groups = 10}, last);
    expect_layer({1, 3, 9, 32}, {70, 3, 3, 3}, {.padding = 1, .dilation = {2, 1}}, last);
    expect_layer({1, 2, 5, 23}, {2, 2, 3, 3}, {.padding = 1}, last);
    expect_layer({2, 24, 9, 13}, {18, 8, 3, 3}, {.stride = 2, .padding = 1, .dilation = {1, 3}, .groups = 3}, last);
    expect_layer({1, 16, 5, 7}, {70, 16, 1, 1}, {}, last);
    expect_layer({1, 32, 5, 6}, {40, 32, 3, 3}, {.padding = 1}, last);
  }
}

TEST(Conv2d, TakesKernelsThatFitItsGroups) {
  using namespace ops::detail;
  Queue q;
  if (machine_of(q).is_cpu) GTEST_SKIP() << "these are kernels of a GPU";
  const Coord<4> image{9, 16, 7, 8};
  const auto last = [](f16* data) { return view(data, Dims{9, 16, 7, 8}, Dims{896, 1, 128, 16}); };
  const auto inputs = noise<f16>(AnyLayout(image).size(), 1);
  const auto in = q.allocate<f16>(inputs.size());
  ops::copy(q, q.upload(inputs, image), last(in.data()));
  for (const Index each : {1, 4}) {
    const Coord<4> taps{16, each, 3, 3};
    const ops::Conv2d conv{.padding = 1, .groups = 16 / each};
    const auto weights = noise<f16>(AnyLayout(taps).size(), 2);
    const auto filter = q.upload(weights, taps);
    const auto results = poisoned<f16>(q, in.size());
    const auto x = last(in.data()), out = last(results.data());
    run_fitted<SlideChannels<f16, f16, f16, 1, 8, 3, 2>, MultiplyGroups<f16, f16, 64, 8>, UnfoldWindows<f16>>(
        q, [&](Plan& plan) { plan_conv2d(plan, x, filter, out, conv); });
    EXPECT_TRUE(near(q.download(out), convolved(inputs, image, weights, taps, conv), 0x1p-8)) << each;
  }
}

TEST(Conv2d, CentresAPlainFilterWithoutFlippingIt) {
  Queue q;
  // The image is stored by columns.
  const auto in = q.upload(std::vector<float>{1, 4, 2, 5, 3, 6}, 3, 2);
  const auto filter = q.upload(std::vector<float>{0, 0, 0, 0, 1, 10, 0, 100, 0}, 3, 3);
  const auto out = poisoned<float>(q, 2, 3);
  ops::conv2d(q, transposed(in), filter, out, {.padding = 1});
  EXPECT_EQ(q.download(out), (std::vector<float>{421, 532, 603, 54, 65, 6}));
}

TEST(Conv1d, MatchesFloat64) {
  Queue q;
  const auto inputs = noise<float>(2 * 4 * 2500, 1);
  const auto weights = noise<float>(601, 2);
  const auto in = q.upload(inputs, 2, 4, 2500);
  const auto filter = q.upload(weights);
  const auto rows = poisoned<float>(q, 2, 2500);
  ops::conv1d(q, view(in.data(), 2, 2500), filter, rows, {.padding = 300});
  EXPECT_TRUE(
      near(q.download(rows), convolved(inputs, {2, 1, 1, 2500}, weights, {1, 1, 1, 601}, {.padding = {0, 300}}), 6e-5));

  const ops::Conv1d conv{.stride = 3, .padding = {4, 1}, .dilation = 2, .groups = 2};
  const auto channels = poisoned<float>(q, 2, 6, conv.output_length(2500, 5));
  ops::conv1d(q, in, view(filter.data(), 6, 2, 5), channels, conv);
  const ops::Conv2d same{.stride = {1, 3}, .padding = {{0, 0}, {4, 1}}, .dilation = {1, 2}, .groups = 2};
  EXPECT_TRUE(near(q.download(channels), convolved(inputs, {2, 4, 1, 2500}, weights, {6, 2, 1, 5}, same), 2e-6));
}

TEST(Conv1d, AnInfinityReachesOnlyItsWindows) {
  Queue q;
  std::vector<float> inputs(40, 1);
  std::vector<float> expected(38, 3);
  inputs[20] = expected[18] = expected[19] = expected[20] = std::numeric_limits<float>::infinity();
  const auto out = poisoned<float>(q, 38);
  ops::conv1d(q, q.upload(inputs), q.upload(std::vector<float>(3, 1)), out);
  EXPECT_EQ(q.download(out), expected);
}

TEST(Conv2d, AnInfinityReachesOnlyItsWindowsAndItsGroup) {
  Queue q;
  for (const Index channels : {1, 3}) {
    const Coord<4> image{1, 2 * channels, 9, 11}, filter{2 * channels, channels, 3, 3};
    const ops::Conv2d conv{.padding = 1, .groups = 2};
    std::vector<bf16> inputs(AnyLayout(image).size(), 1);
    inputs[4 * 11 + 5] = std::numeric_limits<float>::infinity();
    const std::vector<bf16> weights(AnyLayout(filter).size(), 1);
    const auto out = poisoned<float>(q, 1, 2 * channels, 9, 11);
    ops::conv2d(q, q.upload(inputs, image), q.upload(weights, filter), out, conv);
    const std::vector<float> found = q.download(out);
    EXPECT_EQ(std::vector<double>(found.begin(), found.end()), convolved(inputs, image, weights, filter, conv));
  }
}

TEST(Conv2d, RefusesBadOperands) {
  Queue q;
  const auto in = q.upload(counting<float>(32), 2, 4, 4);
  const auto out = q.upload(counting<float>(32), 2, 4, 4);
  const auto weights = q.upload(counting<float>(32));
  const auto with = [&](const Dims& filter, ops::Conv2d conv = {}) {
    return [&, filter, conv] { ops::conv2d(q, in, view(weights.data(), filter), out, conv); };
  };
  EXPECT_TRUE(throws<ArgumentError>(with({3, 3}), "shape (2, 4, 4)", "needs (2, 2, 2)"));
  EXPECT_TRUE(throws<ArgumentError>(with({2, 1, 1}), "rank 2, or 4"));
  EXPECT_TRUE(throws<ArgumentError>(with({2, 3, 1, 1}), "axis 1 needs extent 2"));
  EXPECT_TRUE(throws<ArgumentError>(with({2, 1, 1, 1}, {.groups = 3}), "3 groups"));
  EXPECT_TRUE(throws<ArgumentError>(with({0, 1}), "size is 0"));
  EXPECT_TRUE(throws<ArgumentError>(with({1, 1}, {.dilation = 0}), "dilation 0"));
  EXPECT_TRUE(throws<ArgumentError>(with({1, 1}, {.padding = -1}), "padding is (-1, -1)"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::conv2d(q, in, view(out.data(), 1, 1), out); }, "overlaps the filter"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::conv2d(q, out, view(in.data(), 1, 1), out); }, "overlaps the input"));
  EXPECT_EQ(q.download(out), counting<float>(32));
}

}  // namespace
}  // namespace tegel::test
