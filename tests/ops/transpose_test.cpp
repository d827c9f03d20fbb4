#include <algorithm>

#include "ops/fitted.hpp"
#include "tegel/ops/transpose/lean_plan.hpp"

namespace tegel::test {
namespace {

/// The input is row-major, `offset` elements into its buffer, and every `step`th element is used.
template <class T, class Permute>
void expect_permuted_by(Permute permute, const Dims& shape, const Dims& axes, Index offset = 0, Index step = 1) {
  Queue q;
  Dims strides = AnyLayout(shape).strides();
  for (int axis = 0; axis < shape.size(); ++axis) strides[axis] *= step;
  Dims new_shape;
  Dims new_strides;
  for (const Index axis : axes) new_shape.push_back(shape[axis]), new_strides.push_back(strides[axis]);
  const AnyLayout permuted(new_shape, new_strides);
  const std::vector<T> values = counting<T>(offset + permuted.size() * step);
  const auto in = q.upload(values);
  const auto out = q.upload(std::vector<T>(permuted.size() + 1, T(-1)));
  permute(q, view(in.data() + offset, shape, strides), view(out.data(), new_shape));
  std::vector<T> expected(permuted.size() + 1, T(-1));
  for (Index i = 0; i < permuted.size(); ++i) expected[i] = values[offset + permuted.offset_of(i)];
  EXPECT_TRUE(q.download(out) == expected) << to_string(shape) << " by " << to_string(axes);
}

template <class T>
void expect_permuted(const Dims& shape, const Dims& axes, Index offset = 0, Index step = 1) {
  const auto permute = [&](Queue& q, const auto& in, const auto& out) { ops::permute(q, in, out, axes); };
  expect_permuted_by<T>(permute, shape, axes, offset, step);
}

/// The same where kernels are compiled on demand, and the plan must choose this one.
template <class T, class Kernel>
void expect_permuted_with(const Dims& shape, const Dims& axes, Index offset = 0, Index step = 1) {
  const auto permute = [&](Queue& q, const auto& in, const auto& out) {
    run_fitted<Kernel>(q, [&](ops::kit::Plan& plan) { ops::detail::plan_permute(plan, "permute", in, out, axes); });
  };
  expect_permuted_by<T>(permute, shape, axes, offset, step);
}

TEST(Transpose, SwapsTwoAxes) {
  Queue q;
  const auto in = q.upload(counting<int>(6), 1, 2, 3);
  const auto last_two = q.allocate<int>(1, 3, 2);
  const auto outer_two = q.allocate<int>(3, 2, 1);
  ops::transpose(q, in, last_two);
  ops::transpose(q, in, outer_two, 0, -1);
  EXPECT_EQ(q.download(last_two), (std::vector<int>{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(q.download(outer_two), (std::vector<int>{0, 3, 1, 4, 2, 5}));
}

TEST(Transpose, TakesAnySizeAlignmentAndStride) {
  for (const Dims& shape : std::vector<Dims>{{128, 192}, {136, 328}, {67, 259}, {259, 67}, {3, 500}, {0, 9}, {1, 1}}) {
    expect_permuted<int>(shape, {1, 0});
    expect_permuted<int>(shape, {1, 0}, 1);
    expect_permuted<int>(shape, {1, 0}, 0, 2);
    expect_permuted<short>(shape, {1, 0});
  }
}

TEST(Transpose, TakesKernelsThatFitItsBoxes) {
  using ops::detail::PermuteBoxes;
  Queue q;
  if (ops::kit::machine_of(q).is_cpu) GTEST_SKIP() << "these are kernels of a GPU";
  for (const Coord<2>& shape : {Coord<2>{2, 2056}, Coord<2>{3, 2056}, Coord<2>{259, 40}}) {
    const auto in = q.upload(counting<int>(shape[0] * shape[1]), shape);
    const auto out = q.upload(std::vector<int>(in.size(), -1), shape[1], shape[0]);
    run_fitted<PermuteBoxes<int, int, 23>, PermuteBoxes<int, int, 7>, PermuteBoxes<int, int, 13>>(
        q, [&](ops::kit::Plan& plan) {
          const ops::kit::AnyOperand from(transposed(in)), to(out);
          ops::detail::add_boxes(plan, from, to, {from, to});
        });
    std::vector<int> expected;
    for (Index i = 0; i < in.size(); ++i) expected.push_back(static_cast<int>(i % shape[0] * shape[1] + i / shape[0]));
    EXPECT_TRUE(q.download(out) == expected) << to_string(shape);
  }
}

TEST(Permute, TakesLeanKernelsThatFitItsAxes) {
  using ops::detail::GatherGroups, ops::detail::GatherStaged, ops::detail::TransposeLean;
  if (ops::kit::machine_of(Queue()).is_cpu) GTEST_SKIP() << "these are kernels of a GPU";
  expect_permuted_with<int, GatherGroups<int, int, 2, 1, 1, 4>>({401, 3}, {1, 0}, 1);
  expect_permuted_with<short, GatherGroups<short, short, 3, 2, 1, 4>>({7, 9, 66}, {1, 0, 2});
  expect_permuted_with<short, GatherGroups<short, short, 3, 1, 4, 1>>({2, 5, 2, 37, 2}, {1, 3, 0, 4, 2});
  expect_permuted_with<short, GatherStaged<short, short, 1, 16, 1>>({5, 3, 301}, {2, 1, 0});
  expect_permuted_with<short, GatherStaged<short, short, 2, 8, 2>>({3, 7, 211}, {0, 2, 1});
  expect_permuted_with<int, GatherStaged<int, int, 1, 4, 4>>({3, 401}, {1, 0}, 1, 2);
  expect_permuted_with<int, GatherStaged<int, int, 1, 40, 1>>({37, 131}, {1, 0});
  // Pairs that stay together move as one.
  expect_permuted_with<short, TransposeLean<int, int, 1, 32, 32>>({59, 61, 2}, {1, 0, 2}, 2);
  expect_permuted_with<int, TransposeLean<int, int, 1, 32, 32>>({59, 61}, {1, 0}, 1);
  expect_permuted_with<short, TransposeLean<short, short, 3, 64, 64>>({3, 7, 9, 127}, {0, 3, 2, 1});
}

TEST(Transpose, StreamsWhatTheCachesCannotHold) {
  if (detail::arch::cpu_runs_real_threads) GTEST_SKIP() << "this is a path of the CPU";
  expect_permuted<int>({1999, 2111}, {1, 0}, 1);
  expect_permuted<short>({2051, 4099}, {1, 0});
}

TEST(Permute, TakesShortAxesOnEitherSide) {
  for (const Dims& shape : std::vector<Dims>{{2, 3, 1031}, {1031, 3, 2}, {5, 203, 3}, {33, 7, 8}, {2, 65, 67}}) {
    for (const Dims& axes : std::vector<Dims>{{0, 2, 1}, {1, 0, 2}, {2, 0, 1}, {2, 1, 0}}) {
      expect_permuted<int>(shape, axes);
      expect_permuted<short>(shape, axes, 1);
    }
  }
}

struct Rgb {
  unsigned char r, g, b;
  bool operator==(const Rgb&) const = default;
};

TEST(Transpose, MovesStructsAndConverts) {
  Queue q;
  std::vector<Rgb> pixels(64 * 72);
  std::vector<Rgb> turned(pixels.size());
  std::vector<float> widened(pixels.size());
  for (int i = 0; i < 64 * 72; ++i) {
    const int place = i % 72 * 64 + i / 72;
    turned[place] = pixels[i] = Rgb{static_cast<unsigned char>(i), static_cast<unsigned char>(i >> 8), 7};
    widened[place] = static_cast<float>(i);
  }
  const auto out = q.allocate<Rgb>(72, 64);
  ops::transpose(q, q.upload(pixels, 64, 72), out);
  EXPECT_TRUE(q.download(out) == turned);
  const auto floats = poisoned<float>(q, 72, 64);
  ops::transpose(q, q.upload(counting<short>(64 * 72), 64, 72), floats);
  EXPECT_EQ(q.download(floats), widened);
}

TEST(Permute, TakesEveryOrderOfFourAxes) {
  std::vector<int> axes{0, 1, 2, 3};
  do {
    expect_permuted<int>({3, 9, 2, 70}, axes);
  } while (std::next_permutation(axes.begin(), axes.end()));
  expect_permuted<int>({3, 64, 2, 68}, {0, 3, 2, 1});
  // The output's chunks end with a whole axis.
  expect_permuted<int>({3, 2, 17, 135}, {3, 1, 0, 2});
}

TEST(Permute, RefusesBadAxesShapesAndOverlap) {
  Queue q;
  const auto in = q.upload(counting<int>(4), 2, 2);
  const auto out = q.upload(counting<int>(4), 1, 4);
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::permute(q, in, out, {0, -2}); }, "(0, -2)", "each axis once"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::permute(q, in, out, {0, 1, 2}); }, "(0, 1, 2)", "needs 2"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::transpose(q, in, out, 0, 2); }, "no axis 2 at rank 2"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::transpose(q, in, out); }, "shape (1, 4)", "needs (2, 2)"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::transpose(q, in, in); }, "overlaps"));
  EXPECT_EQ(q.download(in), q.download(out));
}

}  // namespace
}  // namespace tegel::test
