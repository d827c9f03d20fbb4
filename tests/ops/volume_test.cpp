#include "support/data.hpp"

namespace tegel::test {
namespace {

/// Calls f(output, input, tap) with the row-major number of each, for the taps that lie inside.
template <class Window, class F>
void for_taps(const Coord<3>& volume, const Coord<3>& out, const Coord<3>& size, const Window& window, F f) {
  const auto place = [](Index number, const Coord<3>& shape) {
    return Coord<3>{number / shape[2] / shape[1], number / shape[2] % shape[1], number % shape[2]};
  };
  for (Index o = 0; o < out[0] * out[1] * out[2]; ++o) {
    for (Index tap = 0; tap < size[0] * size[1] * size[2]; ++tap) {
      Index source = 0;
      bool inside = true;
      for (int axis = 0; axis < 3; ++axis) {
        const Index i = place(o, out)[axis] * window.stride[axis] - window.padding[axis].before +
                        place(tap, size)[axis] * window.dilation[axis];
        inside &= i >= 0 && i < volume[axis];
        source = source * volume[axis] + i;
      }
      if (inside) f(o, source, tap);
    }
  }
}

TEST(Conv3d, TakesChannelsGroupsStridesAndDilations) {
  const Coord<3> volume{7, 6, 9}, size{3, 2, 3};
  constexpr Index images = 2, inputs = 4, outputs = 8, cells = Index{7} * 6 * 9, taps = 18;
  Queue q;
  for (const ops::Conv3d& conv :
       {ops::Conv3d{}, {.stride = {2, 1, 3}, .padding = {{2, 1}, 1, {0, 2}}, .dilation = {2, 3, 1}, .groups = 2}}) {
    const Index own = inputs / conv.groups;
    const std::vector<float> x = noise<float>(images * inputs * cells, 1), w = noise<float>(outputs * own * taps, 2);
    const Coord<3> shape = conv.output_shape(volume, size);
    const Index results = shape[0] * shape[1] * shape[2];
    std::vector<double> expected(images * outputs * results);
    for_taps(volume, shape, size, conv, [&](Index o, Index source, Index tap) {
      for (Index k = 0; k < images * outputs; ++k) {
        const Index first = k / outputs * inputs + k % outputs / (outputs / conv.groups) * own;
        for (Index c = 0; c < own; ++c)
          expected[k * results + o] +=
              double{x[(first + c) * cells + source]} * w[(k % outputs * own + c) * taps + tap];
      }
    });
    const auto out = poisoned<float>(q, images, outputs, shape[0], shape[1], shape[2]);
    ops::conv3d(q, q.upload(x, images, inputs, 7, 6, 9), q.upload(w, outputs, own, 3, 2, 3), out, conv);
    EXPECT_TRUE(near(q.download(out), expected, 1e-5)) << conv.groups;
  }
}

TEST(Pool3d, HasASettingForEachAxis) {
  const std::vector<float> x = noise<float>(Index{7} * 6 * 9, 1);
  Queue q;
  for (const ops::PoolKind kind : {ops::PoolKind::average, ops::PoolKind::max}) {
    const ops::Pool3d pool{
        .size = {3, 2, 4}, .stride = {2, 1, 3}, .padding = {{2, 1}, 1, {0, 2}}, .kind = kind, .dilation = {2, 3, 1}};
    const Coord<3> shape = pool.output_shape({7, 6, 9});
    std::vector<double> expected(shape[0] * shape[1] * shape[2], kind == ops::PoolKind::max ? -2 : 0);
    for_taps({7, 6, 9}, shape, {3, 2, 4}, pool, [&](Index o, Index source, Index /*tap*/) {
      expected[o] = kind == ops::PoolKind::max ? std::fmax(expected[o], x[source]) : expected[o] + x[source] / 24.0;
    });
    const auto out = poisoned<float>(q, shape[0], shape[1], shape[2]);
    ops::pool3d(q, q.upload(x, 7, 6, 9), out, pool);
    EXPECT_TRUE(near(q.download(out), expected, 1e-6));
  }
}

TEST(Pool1d, TakesADilation) {
  Queue q;
  const auto out = poisoned<float>(q, 3);
  ops::pool1d(q, q.upload(counting<float>(7)), out,
              {.size = 2, .stride = 2, .padding = 1, .kind = ops::PoolKind::sum, .dilation = 3});
  EXPECT_EQ(q.download(out), (std::vector<float>{2, 5, 9}));
}

}  // namespace
}  // namespace tegel::test
