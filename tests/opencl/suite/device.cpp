#include <numeric>

#include "support/data.hpp"
#include "tegel/runtime/opencl/launch.hpp"

// What OpenCL does not give by itself, and where its devices differ from the others.
namespace tegel::test {
namespace {

using Ints = std::vector<int>;

TEST(OpenCl, IsTheDevice) {
  const Device device = Queue().device();
  EXPECT_EQ(device.kind, DeviceKind::opencl);
  EXPECT_FALSE(device.blocks_make_progress);
  EXPECT_EQ(Queue(device.id).device().name, device.name);
  EXPECT_TRUE(throws<DeviceError>([] { Queue("opencl:99"); }, "no such device: opencl:99", "opencl:0"));
}

/// Warp w takes w trips, while the others wait at the barrier; then the first warp goes on alone.
TEGEL_FN void uneven_warps(Thread t, Span<int> out, Shared<int, 32> totals) {
  int total = 0;
  for (int trip = 0; trip < t.warp() * 2; ++trip) {
    if (trip % 2 == 0) total += warp_reduce(t, t.lane() + trip);
  }
  if (t.lane() == 0) totals(t.warp()) = total;
  t.barrier();
  if (t.warp() > 0) return;
  out(t.lane()) = warp_scan(t, t.lane() < t.count() / warp_size ? totals(t.lane()) : 0);
}

TEST(OpenCl, WarpsMeetOnTheirOwn) {
  Queue q;
  auto out = q.allocate<int>(32);
  q.launch<uneven_warps>(Grid{.blocks = 1, .threads = 160}, out);
  Ints expected(32);
  for (int warp = 0; warp < 5; ++warp) expected[warp] = 496 * warp + 32 * warp * (warp - 1);
  std::partial_sum(expected.begin(), expected.end(), expected.begin());
  EXPECT_EQ(q.download(out), expected);
}

TEGEL_FN void trade(Thread t, Matrix<Index> out) {
  const Index i = t.number();
  out(i, 0) = warp_shuffle_xor(t, i << 33, 9);
  warp_barrier(t);
  out(i, 1) = warp_ballot(t, i % 3 == 0);
}

TEST(Warp, TakesNoMemoryWhereItIsASubGroup) {
  Queue q;
  auto out = q.allocate<Index>(128, 2);
  const Grid grid{.blocks = 1, .threads = {32, 4}};
  EXPECT_EQ(q.occupancy<trade>(grid, out).shared_bytes == 0, hooks::opencl::find_device(-1).has_warps);
  q.launch<trade>(grid, out);
  const std::vector<Index> found = q.download(out);
  const Index votes[] = {0x49249249, 0x92492492, 0x24924924};
  for (Index i = 0; i < 128; ++i) {
    EXPECT_EQ(found[2 * i], (i ^ 9) << 33);
    EXPECT_EQ(found[2 * i + 1], votes[i / 32 % 3]);
  }
}

TEGEL_FN void rotate_some(Thread t, Span<int> cells, Shared<int, 64> staged) {
  if (t.local.x % 2 == 0) return;
  for (int trip = 0; trip < 3; ++trip) {
    staged(t.local.x) = cells(t.local.x);
    t.barrier();
    cells(t.local.x) = staged((t.local.x + 2) % 64);
    t.barrier();
  }
}

TEST(OpenCl, AThreadThatEndedCountsAsArrived) {
  Queue q;
  auto cells = q.upload(counting<int>(64));
  q.launch<rotate_some>(Grid{.blocks = 1, .threads = 64}, cells);
  const Ints found = q.download(cells);
  for (int i = 0; i < 64; ++i) EXPECT_EQ(found[i], i % 2 == 0 ? i : (i + 6) % 64);
}

TEGEL_FN void tangle(Thread t, Span<int> out) {
  int steps = 0;
  if (t.warp() == 1) goto inside;
  while (steps < 6) {
    steps += warp_reduce(t, 1) / warp_size;
  inside:
    steps += 2;
  }
  out(t.local.x) = steps;
}

TEST(OpenCl, TakesALoopWithTwoEntries) {
  Queue q;
  auto out = q.allocate<int>(64);
  q.launch<tangle>(Grid{.blocks = 1, .threads = 64}, out);
  Ints expected(32, 6);
  expected.resize(64, 8);
  EXPECT_EQ(q.download(out), expected);
}

struct Table {
  int values[4000];
};

TEGEL_FN void look_up(Thread t, const Table& table, Span<int> out) { out(t.global.x) = table.values[t.global.x * 999]; }

TEST(OpenCl, TakesMoreArgumentsThanTheDriver) {
  Queue q;
  Table table{};
  std::iota(std::begin(table.values), std::end(table.values), 5);
  auto out = q.allocate<int>(5);
  q.launch<look_up>(Grid::over(5), table, out);
  EXPECT_EQ(q.download(out), (Ints{5, 1004, 2003, 3002, 4001}));
}

TEGEL_FN void from_the_c_library(Thread /*t*/, Span<float> x) {
  x(0) = expf(x(0)) + std::sqrt(x(1)) + static_cast<float>(std::pow(double{x(1)}, 1.5)) + fmaxf(x(0), -1);
}

TEST(OpenCl, HasTheCLibrarysMath) {
  Queue q;
  auto x = q.upload(std::vector{1.0F, 4.0F});
  q.launch<from_the_c_library>(Grid::over(1), x);
  EXPECT_TRUE(near(q.download(x), {2.718281828 + 2 + 8 + 1, 4}, 1e-5));
}

TEST(OpenCl, RunsLambdas) {
  Queue q;
  auto values = q.upload(counting<int>(3));
  const int step = 10;
  const auto add = [=] TEGEL_LAMBDA(Thread t, Span<int> cells) { cells(t.global.x) += step; };
  const auto scale = [=] TEGEL_LAMBDA(Thread t, Span<int> cells) { cells(t.global.x) *= step; };
  q.launch(Grid::over(3), add, values);
  q.launch(Grid::over(3), scale, values);
  EXPECT_EQ(q.download(values), (Ints{100, 110, 120}));
}

TEGEL_FN void chatter(Thread t) { print("thread", t.global.x); }

TEST(OpenCl, CountsTheMessagesThatItLost) {
  Queue q;
  constexpr Index count = 50000;
  ::testing::internal::CaptureStdout();
  ::testing::internal::CaptureStderr();
  q.launch<chatter>(Grid::over(count));
  q.wait();
  const std::string printed = ::testing::internal::GetCapturedStdout();
  const std::string warning = ::testing::internal::GetCapturedStderr();
  const Index lines = std::count(printed.begin(), printed.end(), '\n');
  EXPECT_GT(lines, 20000);
  EXPECT_TRUE(warning.starts_with("tegel: " + std::to_string(count - lines) + " messages were lost")) << warning;
}

TEGEL_FN void complain(Thread t, Span<const char> text) { require(t, false, text.data(), 7); }

TEST(OpenCl, CutsALongFault) {
  Queue q;
  const std::string text(5000, 'x');
  q.launch<complain>(Grid::over(1), q.upload(std::vector<char>(text.c_str(), text.c_str() + text.size() + 1)));
  EXPECT_TRUE(throws<KernelError>([&] { q.wait(); }, "device.cpp", text.substr(0, 1000) + " 7"));
}

TEGEL_FN void note_cluster(Thread t, Span<int> out) {
  const Cluster cluster(t);
  cluster.barrier();
  out(t.block.x) = 10 * cluster.size() + cluster.rank;
}

TEST(OpenCl, RefusesClustersAndForeignMemory) {
  Queue q;
  auto out = q.allocate<int>(2);
  EXPECT_EQ(q.max_cluster_blocks(), 1);
  EXPECT_TRUE(throws<LimitError>([&] { q.launch<note_cluster>(Grid{.blocks = 2, .threads = 1, .cluster = 2}, out); },
                                 "a cluster has (2, 1, 1) blocks", "at most 1", "without CUDA"));
  const Grid grid{.blocks = 2, .threads = 1};
  int on_host[2] = {};
  EXPECT_TRUE(
      throws<ArgumentError>([&] { q.launch<note_cluster>(grid, view(on_host, 2)); }, "CPU's memory", "opencl:"));
  EXPECT_TRUE(throws<ArgumentError>([&] { Queue("cpu").launch<note_cluster>(grid, out); }, "lies on opencl:"));
  q.launch<note_cluster>(grid, out);
  EXPECT_EQ(q.download(out), (Ints{10, 10}));
}

// The kernel that sums these lines keeps many values from one round to the next, and PoCL builds its code only once.
TEST(OpenCl, ThreadsKeepTheirOwnValuesBetweenRounds) {
  constexpr Index length = 1028;
  std::vector<float> x(3 * length);
  for (Index i = 0; i < std::ssize(x); ++i) x[i] = i % 2 == 0 ? 3 : 7;
  Queue q;
  const auto values = q.upload(x, 3, 1, length);
  ops::batch_norm(q, values, values, {.epsilon = 0});
  std::vector<double> expected(x.size());
  for (Index i = 0; i < std::ssize(x); ++i) expected[i] = i % 2 == 0 ? -1 : 1;
  EXPECT_TRUE(near(q.download(values), expected, 1e-5));
}

TEGEL_FN void prepare(Block<32> blk, Shared<Mbarrier, 1> landed) { init_barrier(blk, landed(0), 1); }

TEGEL_FN void multiply(Block<128> blk, SharedTile<bf16, 64, 64> a, SharedTile<bf16, 64, 64> b) {
  WarpgroupFragment<float, 64> sums{};
  mma_async(blk, a, b, sums);
}

TEGEL_FN void fetch(Block<32> /*blk*/, TmaSource<SharedTile<bf16, 64, 64>> /*in*/) {}

TEST(OpenCl, RefusesHoppersPrimitives) {
  Queue q;
  const Grid grid{.blocks = 1};
  EXPECT_FALSE(has_mma_async(q));
  EXPECT_TRUE(
      throws<DeviceError>([&] { q.launch<prepare>(grid); }, "prepare cannot run on opencl:", "an mbarrier", "sm_90"));
  EXPECT_TRUE(throws<DeviceError>([&] { q.launch<multiply>(grid); }, "multiply cannot run on opencl:", "wgmma"));
  EXPECT_TRUE(
      throws<DeviceError>([&] { q.launch<fetch>(grid, q.allocate<bf16>(64, 64)); }, "TMA needs sm_90", "opencl:"));
  EXPECT_EQ(q.download(q.upload(Ints{1})), Ints{1});
}

}  // namespace
}  // namespace tegel::test
