#include "support/data.hpp"

namespace tegel::test {
namespace {

template <class T>
void expect_pool(Index rows, Index length, Index step, const ops::Pool1d& pool) {
  Queue q;
  const auto values = noise<T>(rows * length * step, 3);
  const auto in = q.upload(values);
  std::vector<double> expected;
  for (Index row = 0; row < rows; ++row) {
    const Index reach = (pool.size - 1) * pool.dilation + 1;
    for (Index first = -pool.padding.before; first + reach <= length + pool.padding.after; first += pool.stride) {
      double sum = 0;
      double most = -2;
      for (Index i = first; i < min(first + reach, length); i += pool.dilation) {
        if (i < 0) continue;
        const auto x = static_cast<double>(values[(row * length + i) * step]);
        sum += x;
        most = std::fmax(most, x);
      }
      if (pool.kind == ops::PoolKind::average) sum /= static_cast<double>(pool.size);
      expected.push_back(pool.kind == ops::PoolKind::max ? most : sum);
    }
  }
  auto out = poisoned<float>(q, rows, pool.output_length(length));
  ops::pool1d(q, view(in.data(), {rows, length}, {length * step, step}), out, pool);
  EXPECT_TRUE(near(q.download(out), expected, 2e-6))
      << rows << "x" << length << " size " << pool.size << " stride " << pool.stride;
}

TEST(Pool1d, SumsAWindowOfThree) {
  Queue q;
  auto out = poisoned<float>(q, 8);
  ops::pool1d(q, q.upload(counting<float>(8)), out, {.size = 3, .padding = {2, 0}, .kind = ops::PoolKind::sum});
  EXPECT_EQ(q.download(out), (std::vector<float>{0, 1, 3, 6, 9, 12, 15, 18}));
}

TEST(Pool1d, MatchesFloat64) {
  for (const auto kind : {ops::PoolKind::average, ops::PoolKind::sum, ops::PoolKind::max}) {
    for (const Index length : {2, 37, 3075, 9001}) {
      expect_pool<float>(3, length, 1, {3, 1, 1, kind});
      expect_pool<float>(1, length, 1, {5, 3, 2, kind});
      expect_pool<float>(2, length, 2, {4, 2, {0, 3}, kind});
      expect_pool<float>(1, length, 1, {2, 11, 0, kind});
      expect_pool<float>(2, length, 1, {4, 2, 1, kind, 3});
      expect_pool<bf16>(2, length, 1, {7, 1, {6, 0}, kind});
    }
  }
  expect_pool<float>(1, 10000, 1, {.size = 9000});
}

TEST(Pool1d, MaxPassesNanOn) {
  Queue q;
  auto out = q.allocate<float>(3);
  ops::pool1d(q, q.upload(std::vector<float>{1, std::nanf(""), 2, 3}), out, {.size = 2, .kind = ops::PoolKind::max});
  const auto found = q.download(out);
  EXPECT_TRUE(std::isnan(found[0]) && std::isnan(found[1]));
  EXPECT_EQ(found[2], 3);
}

TEST(Pool1d, RefusesBadWindowsAndShapes) {
  Queue q;
  auto in = q.upload(counting<float>(8));
  auto out = q.upload(counting<float>(8));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::pool1d(q, in, out, {.size = 3}); }, "shape (8)", "needs (6)"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::pool1d(q, in, out, {.size = 0}); }, "size is 0"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::pool1d(q, in, out, {.stride = -1}); }, "stride -1"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::pool1d(q, in, out, {.size = 2, .padding = 2}); }, "padding is (2, 2)"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::pool1d(q, in, in, {.size = 3, .padding = 1}); }, "overlaps"));
  EXPECT_EQ(q.download(in), q.download(out));
}

void expect_pool2d(const Coord<3>& shape, const ops::Pool2d& pool) {
  Queue q;
  const auto values = noise<float>(shape[0] * shape[1] * shape[2], 4);
  const auto in = view(values.data(), shape[0], shape[1], shape[2]);
  const Index taps = pool.size.rows * pool.size.cols;
  const auto window = [&](Index plane, Index top, Index left) {
    double sum = 0;
    double most = -2;
    for (Index tap = 0; tap < taps; ++tap) {
      const Coord<3> at{plane, top + tap / pool.size.cols * pool.dilation.rows,
                        left + tap % pool.size.cols * pool.dilation.cols};
      sum += double{in.load(at, fill(0))};
      most = std::fmax(most, in.load(at, fill(-2)));
    }
    if (pool.kind == ops::PoolKind::max) return most;
    return pool.kind == ops::PoolKind::sum ? sum : sum / static_cast<double>(taps);
  };
  const Index bottom = shape[1] + pool.padding.rows.after - (pool.size.rows - 1) * pool.dilation.rows;
  const Index right = shape[2] + pool.padding.cols.after - (pool.size.cols - 1) * pool.dilation.cols;
  std::vector<double> expected;
  for (Index plane = 0; plane < shape[0]; ++plane) {
    for (Index top = -pool.padding.rows.before; top < bottom; top += pool.stride.rows) {
      for (Index left = -pool.padding.cols.before; left < right; left += pool.stride.cols) {
        expected.push_back(window(plane, top, left));
      }
    }
  }
  const Coord<2> pooled = pool.output_shape({shape[1], shape[2]});
  const auto out = poisoned<float>(q, shape[0], pooled[0], pooled[1]);
  ops::pool2d(q, q.upload(values, shape[0], shape[1], shape[2]), out, pool);
  EXPECT_TRUE(near(q.download(out), expected, 2e-6)) << to_string(shape);
}

TEST(Pool2d, MatchesFloat64) {
  for (const auto kind : {ops::PoolKind::average, ops::PoolKind::sum, ops::PoolKind::max}) {
    expect_pool2d({3, 17, 35}, {.size = 3, .stride = 2, .padding = 1, .kind = kind});
    expect_pool2d({2, 37, 268}, {.size = {3, 5}, .stride = {2, 3}, .padding = {1, 4}, .kind = kind, .dilation = 2});
    expect_pool2d({1, 19, 531}, {.size = {2, 5}, .padding = {{1, 0}, {3, 8}}, .kind = kind, .dilation = {1, 17}});
    expect_pool2d({1, 4, 2100}, {.size = 2, .stride = {1, 2}, .kind = kind});
    expect_pool2d({2, 11, 13}, {.size = {2, 4}, .padding = {{2, 0}, {1, 3}}, .kind = kind, .dilation = {3, 2}});
  }
}

TEST(Pool2d, MaxPassesNanOnAndBadWindowsAreRefused) {
  Queue q;
  const auto in = q.upload(std::vector<float>{std::nanf(""), 1, 2, 3, 4, 5}, 2, 3);
  const auto out = q.allocate<float>(1, 2);
  ops::pool2d(q, in, out, {.size = 2, .kind = ops::PoolKind::max});
  EXPECT_TRUE(std::isnan(q.download(out)[0]));
  EXPECT_EQ(q.download(out)[1], 5);
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::pool2d(q, in, out, {.size = 1}); }, "shape (1, 2)", "needs (2, 3)"));
  EXPECT_TRUE(
      throws<ArgumentError>([&] { ops::pool2d(q, in, out, {.size = 2, .padding = 2}); }, "less than the window"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::pool2d(q, slice(in, 0), out, {}); }, "at least two axes"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::pool2d(q, in, in, {}); }, "overlaps"));
}

}  // namespace
}  // namespace tegel::test
