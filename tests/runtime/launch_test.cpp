#include <sys/resource.h>

#include "support/data.hpp"

namespace tegel::test {
namespace {

using Ints = std::vector<int>;

/// Counts a visit to the thread's cell, if all that it knows of its place agrees.
TEGEL_FN void visit(Thread t, Tensor<int, RowMajor<dyn, dyn, dyn>> cells) {
  static_assert(std::is_same_v<decltype(t.local.x), int> && std::is_same_v<decltype(t.global.x), Index>);
  const bool sound = t.global.x == t.block.x * t.block_size.x + t.local.x && t.block.x < t.grid_size.x &&
                     t.global.y == t.block.y * t.block_size.y + t.local.y && t.block.y < t.grid_size.y &&
                     t.global.z == t.block.z * t.block_size.z + t.local.z && t.block.z < t.grid_size.z;
  require(t, cells.contains({t.global.z, t.global.y, t.global.x}));
  cells(t.global.z, t.global.y, t.global.x) += sound ? 1 : 100;
}

void expect_covers(const Grid& grid, Index depth, Index rows, Index cols) {
  Queue q;
  auto cells = q.upload(Ints(depth * rows * cols), depth, rows, cols);
  q.launch<visit>(grid, cells);
  EXPECT_TRUE(q.download(cells) == Ints(depth * rows * cols, 1)) << depth << "x" << rows << "x" << cols;
}

TEST(Launch, RunsEachThreadOnce) {
  expect_covers({.blocks = {3, 2U, std::size_t{2}}, .threads = {5, 3, 2}}, 4, 6, 15);
  expect_covers(Grid::over(100003), 1, 1, 100003);
  expect_covers(Grid::over(67, 131), 1, 67, 131);
  expect_covers(Grid::over(50001, 3), 1, 50001, 3);
  expect_covers(Grid::over(3, 2, 300), 3, 2, 300);
}

TEST(Launch, FitsGridOverToTheLaunchBounds) {
  Queue q;
  auto cells = q.upload(Ints(9 * 301), 1, 9, 301);
  q.launch<visit, LaunchOptions{.max_threads = 48}>(Grid::over(9, 301), cells);
  EXPECT_TRUE(q.download(cells) == Ints(9 * 301, 1));
}

TEST(Launch, SplitsGridsPastCudasLimits) {
  expect_covers({.blocks = {2, 140000}, .threads = 1}, 1, 140000, 2);
  expect_covers(Grid::over(65535 * 128 + 3, 2), 1, 65535 * 128 + 3, 2);
  expect_covers({.blocks = {1, 2, 65537}, .threads = {1, 2}}, 65537, 4, 1);
}

TEST(Launch, RunsNothingForZeroElements) {
  expect_covers(Grid::over(0), 1, 1, 0);
  expect_covers(Grid::over(0, 5), 1, 0, 5);
  expect_covers({.blocks = 0, .threads = 32}, 1, 1, 0);
  expect_covers({.blocks = 1, .threads = 0}, 1, 1, 0);
}

TEGEL_FN void reverse(Thread t, Span<int> cells, Shared<char, 3> pad, Shared<int, dyn> first,
                      Shared<int, dyn, 2> second, Shared<int, 4> last) {
  for (Index i = t.local.x; i < cells.size(); i += t.block_size.x) first(i) = cells(i);
  once(t, [&] { pad(2) = 1, second(second.extent(0) - 1, 1) = 2, second(0, 0) = 3, last(0) = 4; });
  t.barrier();
  const int others = pad(2) + second(second.extent(0) - 1, 1) + second(0, 0) + last(0) - 10;
  for (Index i = t.local.x; i < cells.size(); i += t.block_size.x) cells(i) = first(first.size() - 1 - i) + others;
}

TEST(Launch, CarvesSharedMemoryUpToTheDevicesLimit) {
  Queue q;
  for (const Index count : {Index{33}, (q.device().limits.shared_bytes - 384) / 4}) {
    auto cells = q.upload(counting<int>(count));
    q.launch<reverse>(Grid{.blocks = 1, .threads = 100}, cells, count, Coord{5, 2});
    const Ints expected = counting<int>(count);
    EXPECT_TRUE(q.download(cells) == Ints(expected.rbegin(), expected.rend())) << count;
  }
}

using Mixed = Swizzled<Swizzle<1, 0, 1>, RowMajor<dyn>>;

/// Each parameter has an empty part, and lies wrong unless the host and the GPU agree on the size of those before it.
TEGEL_FN void gather_parts(Thread /*t*/, Tensor<int, RowMajor<4>> fixed, Window<Span<int>, 2> part,
                           Tensor<int, Mixed> mixed, Tensor<int, Swizzled<Swizzle<1, 0, 1>, RowMajor<4>>> fixed_mixed,
                           int last) {
  fixed(0) = 1000 * fixed(1) + 100 * part(1) + 10 * mixed(2) + fixed_mixed(3) + last;
}

TEST(Launch, PassesParametersWithEmptyParts) {
  Queue q;
  auto cells = q.upload(counting<int>(4));
  q.launch<gather_parts>(Grid::over(1), cells, window<2>(cells, 1), view(cells.data(), Mixed(RowMajor<dyn>(4))),
                         view(cells.data(), Swizzled<Swizzle<1, 0, 1>, RowMajor<4>>{}), 50000);
  EXPECT_EQ(q.download(cells)[0], 51232);
}

TEGEL_FN void leave_early(Thread t, Span<int> out, Shared<int, 64> cells) {
  if (t.local.x % 3 == 0) return;
  cells(t.local.x) = t.local.x;
  t.barrier();
  if (t.local.x % 3 == 1) out(t.global.x / 3) = cells(t.local.x + 1);
}

TEST(Launch, CountsAThreadThatEndedAsArrived) {
  Queue q("cpu");
  auto out = q.allocate<int>(6);
  q.launch<leave_early>(Grid{.blocks = 2, .threads = 9}, out);
  EXPECT_EQ(q.download(out), (Ints{2, 5, 8, 2, 5, 8}));
}

TEGEL_FN void only_waits(Thread t) { t.barrier(); }

TEGEL_FN void only_shares(Thread t) {
  for_each(t, 100, [](Index) {});
}

TEST(Launch, TheCpuRefusesCollectivesOnGridOver) {
  Queue q("cpu");
  q.launch<only_shares>(Grid::over(10));
  EXPECT_TRUE(throws<KernelError>([&] { q.wait(); }, "Grid::over", "collective"));
  q.launch<only_waits>(Grid::over(10));
  EXPECT_TRUE(throws<KernelError>([&] { q.wait(); }, "Grid::over", "barrier"));
}

TEST(Launch, CpuMemoryDoesNotGrowWithTheGrid) {
  Queue q("cpu");
  const auto peak_kib_after = [&](Index blocks) {
    q.launch<only_waits>(Grid{.blocks = blocks, .threads = 8});
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
  };
  const auto few = peak_kib_after(2000);
  EXPECT_LT(peak_kib_after(100000) - few, 256 * q.device().compute_units);
}

struct Scale {
  int factor;
  template <class V>
  TEGEL_FN void operator()(Thread t, V values) const {
    values(t.global.x) *= factor;
  }
};

template <class T>
TEGEL_FN void add(Thread t, const Tensor<T, Strided<dyn>>& values, T amount) noexcept {
  values(t.global.x) += amount;
}

template <class T>
void add_generically(Queue& q, const AnyTensor<T>& values) {
  launch<add<T>>(q, Grid::over(values.size()), values, std::size_t{10});
}

TEST(Launch, TakesFunctionObjectsTemplatesAndTensorsOfAnyRank) {
  Queue q;
  auto values = q.upload(counting<int>(4));
  launch(q, Grid::over(4), Scale{3}, values);
  add_generically(q, view(values.data(), Dims(2), Dims(2)));
  EXPECT_EQ(q.download(values), (Ints{10, 3, 16, 9}));
}

TEGEL_FN void clear_rows(Thread /*t*/, Matrix<float> m) { m(0, 0) = -1; }
TEGEL_FN void clear_static(Thread /*t*/, Tensor<float, RowMajor<1, 4>, 16> m, short /*count*/) { m(0, 0) = -1; }
TEGEL_FN void clear_strided(Thread /*t*/, Tensor<float, Strided<dyn>> m) { m(0) = -1; }
TEGEL_FN void clear_block(Block<64> blk, Matrix<float> m, Shared<float, dyn> /*room*/) {
  once(blk, [&] { m(0, 0) = -1; });
}

TEST(Launch, RefusesBadInputAndStaysUsable) {
  Queue q;
  auto buffer = q.upload(counting<float>(2048), 32, 64);
  float* const data = buffer.data();
  const Grid one = Grid::over(1);
  const auto rows = [&](const Grid& grid, const AnyTensor<float>& m) {
    return [=, &q] { q.launch<clear_rows>(grid, m); };
  };
  const auto fixed = [&](const Matrix<float>& m, int count) {
    return [=, &q] { q.launch<clear_static>(one, m, count); };
  };
  const auto block = [&](const Grid& grid, Index room) {
    return [=, &q, &buffer] { q.launch<clear_block>(grid, buffer, room); };
  };

  EXPECT_TRUE(throws<ArgumentError>([&] { q.launch<clear_rows>(one, transposed(buffer)); }, "argument 1 of",
                                    "clear_rows", "axis 0 has stride 1", "needs stride 32"));
  EXPECT_TRUE(throws<ArgumentError>(rows(one, view(data, 8)), "rank 1", "needs rank 2"));
  EXPECT_TRUE(throws<ArgumentError>(fixed(view(data, 1, 5), 0), "axis 1 has extent 5", "needs extent 4"));
  EXPECT_TRUE(throws<ArgumentError>(fixed(view(data + 1, 1, 4), 0), "aligned to 4 bytes", "needs 16"));
  EXPECT_TRUE(throws<ArgumentError>(fixed(view(data, 1, 4), 40000), "argument 2", "40000", "16 bits"));
  EXPECT_TRUE(
      throws<ArgumentError>([&] { q.launch<clear_strided>(one, view(data, Strided<dyn>(4, 0))); }, "strides (0)"));

  EXPECT_TRUE(throws<LimitError>(rows({.blocks = 1, .threads = {33, 32}}, buffer), "1056 threads", "1024"));
  EXPECT_TRUE(throws<LimitError>(rows({.blocks = 1, .threads = {1, 1, 65}}, buffer), "(1, 1, 65)", "(1024, 1024, 64)"));
  EXPECT_TRUE(throws<LimitError>(rows({.blocks = 1, .threads = {1L << 32, 1L << 32}}, buffer), "too many threads"));
  EXPECT_TRUE(throws<LimitError>(rows({.blocks = 1L << 31, .threads = 1}, buffer), "2147483648", "2147483647"));
  EXPECT_TRUE(throws<ArgumentError>(rows({.blocks = {1, -2}, .threads = 1}, buffer), "(1, -2, 1)", "0 or more"));
  EXPECT_TRUE(throws<ArgumentError>(rows({.blocks = 1, .threads = -1}, buffer), "(-1, 1, 1)", "0 or more"));
  EXPECT_TRUE(throws<ArgumentError>([] { Grid::over(-5); }, "-5", "0 or more"));
  EXPECT_TRUE(throws<LimitError>(
      [&] { q.launch<clear_rows, LaunchOptions{.max_threads = 64}>({.blocks = 1, .threads = 65}, buffer); },
      "65 threads", "at most 64"));

  EXPECT_TRUE(
      throws<LimitError>(block({.blocks = 1}, 65536), "262144 bytes", std::to_string(q.device().limits.shared_bytes)));
  EXPECT_TRUE(throws<LimitError>(block({.blocks = 1}, Index{1} << 55), "shared memory"));
  EXPECT_TRUE(throws<ArgumentError>(block({.blocks = 1}, -1), "argument 2", "(-1)"));
  EXPECT_TRUE(throws<ArgumentError>(block({.blocks = 1, .threads = 32}, 1), "(32, 1, 1)", "Block has 64"));
  for (const int count : {5, 64}) {
    EXPECT_TRUE(throws<ArgumentError>(block(Grid::over(count), 1), "Grid::over is for thread-level kernels"));
  }

  EXPECT_EQ(q.download(buffer), counting<float>(2048));
  q.launch<clear_rows>(one, view(data, Strided<dyn, dyn>({32, 1}, {1, 1})));
  EXPECT_EQ(q.download(buffer)[0], -1);
}

TEST(Launch, ReportsOccupancy) {
  Queue q;
  auto buffer = q.allocate<float>(1, 1);
  const Occupancy light = q.occupancy<clear_block>(Grid{.blocks = 1}, buffer, 32);
  const Occupancy heavy = q.occupancy<clear_block>(Grid{.blocks = 1}, buffer, q.device().limits.shared_bytes / 4);
  EXPECT_EQ(light.shared_bytes, 128);
  EXPECT_EQ(heavy.blocks_per_unit, 1);
  EXPECT_EQ(heavy.resident_blocks, q.device().compute_units);
  EXPECT_EQ(light.blocks_per_unit > 1, q.device().kind == DeviceKind::cuda);
  EXPECT_EQ(light.registers > 0, q.device().kind == DeviceKind::cuda);
}

}  // namespace
}  // namespace tegel::test
