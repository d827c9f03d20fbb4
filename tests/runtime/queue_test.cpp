#include <array>
#include <optional>

#include "support/data.hpp"

namespace tegel::test {
namespace {

using Ints = std::vector<int>;

/// Sets an environment variable for a while.
class Setting {
 public:
  Setting(const char* name, const char* value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value, 1);
  }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

TEST(Queue, OpensADeviceByName) {
  EXPECT_EQ(Queue(" CPU\r\n").device().id, "cpu");
  EXPECT_TRUE(throws<DeviceError>([] { Queue("tpu"); }, "\"tpu\"", "cpu, cuda and cuda:N"));
  EXPECT_TRUE(throws<DeviceError>([] { Queue("cuda:99"); }, "no such device", "cpu"));
  EXPECT_TRUE(throws<DeviceError>([] { Queue("cuda:-1"); }, "no such device"));
  const Setting chosen("TEGEL_DEVICE", "gpu7");
  EXPECT_TRUE(throws<DeviceError>([] { Queue(); }, "TEGEL_DEVICE", "gpu7"));
}

TEST(Queue, TheCpuTakesItsThreadsAndLimitsFromTheEnvironment) {
  EXPECT_EQ(Queue("cpu").device().limits.shared_bytes, 232448);
  const Setting threads("TEGEL_THREADS", " 3 ");
  const Setting arch("TEGEL_ARCH", "sm_75");
  EXPECT_EQ(Queue("cpu").device().compute_units, 3);
  EXPECT_EQ(Queue("cpu").device().limits.shared_bytes, 65536);
  const Setting bad_arch("TEGEL_ARCH", "sm_12");
  EXPECT_TRUE(throws<DeviceError>([] { Queue("cpu"); }, "sm_12", "sm_90"));
  const Setting bad_threads("TEGEL_THREADS", "0");
  EXPECT_TRUE(throws<DeviceError>([] { Queue("cpu"); }, "TEGEL_THREADS", "1 to 1024"));
}

TEST(Buffer, IsAlignedAndOutlivesItsQueue) {
  Buffer<char> kept;
  for (const Index count : {1, 3, 1000, 5'000'000}) {
    kept = Queue().upload(std::vector<char>(count, 'x'));
    EXPECT_EQ(kept.alignment(), 256);
  }
  EXPECT_EQ(Queue().download(slice(kept, 4'999'999))[0], 'x');
}

TEST(Buffer, RefusesImpossibleSizes) {
  Queue q;
  EXPECT_TRUE(throws<ArgumentError>([&] { q.allocate<float>(-1); }, "(-1)", "0 or more"));
  EXPECT_TRUE(throws<ArgumentError>([&] { q.allocate<float>(1L << 32, 1L << 32); }, "overflows"));
  EXPECT_TRUE(throws<OutOfMemoryError>([&] { q.allocate<float>(1L << 45); }, "35184372088832 elements",
                                       std::to_string(q.device().memory_bytes)));
  EXPECT_TRUE(throws<OutOfMemoryError>([&] { q.allocate<std::array<char, 4096>>(1L << 55); }, "4096 bytes"));
  EXPECT_TRUE(throws<ArgumentError>([&] { q.upload(Ints(5), 2, 3); }, "5 values", "(2, 3)"));
  EXPECT_EQ(q.download(q.upload(Ints{1, 2})), (Ints{1, 2}));
  EXPECT_TRUE(q.download(q.allocate<int>(0, 7)).empty());
}

TEST(Queue, UploadsAndDownloadsViews) {
  Queue q;
  auto m = q.upload(counting<int>(6), 2, 3);
  q.upload(std::array{7, 8, 9}, slice(m, 1));
  EXPECT_EQ(q.download(transposed(m)), (Ints{0, 7, 1, 8, 2, 9}));
  EXPECT_EQ(q.download(view(m.data() + 5, Strided<dyn>(3, -2))), (Ints{9, 7, 1}));
  EXPECT_TRUE(throws<ArgumentError>([&] { q.upload(Ints{1, 2}, slice(m, whole, 0)); }, "row-major"));
  EXPECT_EQ(q.download(q.upload(std::array{true, false})), (std::vector{true, false}));
  auto backwards = q.allocate<int>(Strided<dyn>(3, -1));
  ops::copy(q, slice(m, 1), backwards);
  EXPECT_EQ(q.download(view(backwards.data() - 2, 3)), (Ints{9, 8, 7}));
}

TEGEL_FN void churn(Thread t, Span<unsigned> values, int rounds) {
  unsigned x = values(t.global.x);
  for (int i = 0; i < rounds; ++i) x = x * x + 12345;
  values(t.global.x) = x;
}

unsigned churned(int rounds) {
  unsigned x = 0;
  for (int i = 0; i < rounds; ++i) x = x * x + 12345;
  return x;
}

TEST(Event, OrdersQueuesAndMeasuresTime) {
  Queue first;
  Queue second;
  auto values = first.upload(std::vector{0U});
  const Event start = first.record();
  first.launch<churn>(Grid::over(1), values, 1'000'000);
  const Event end = first.record();
  second.wait_for(end);
  EXPECT_EQ(second.download(values)[0], churned(1'000'000));
  EXPECT_GT(end.milliseconds_since(start), 0);
  EXPECT_GT(first.time([&] { first.launch<churn>(Grid::over(1), values, 1); }), 0);
}

TEGEL_FN void accumulate(Thread t, Span<const int> from, Span<int> to) { to(t.global.x) += from(t.global.x); }

TEST(Graph, RunsOnlyWhenReplayedAndKeepsItsScratchMemory) {
  Queue q;
  auto total = q.upload(Ints(100));
  const Graph graph = q.capture([&] {
    auto scratch = q.allocate<int>(100);
    ops::fill(q, scratch, 5);
    q.launch<accumulate>(Grid::over(100), scratch.view(), total);
  });
  const auto bystander = q.upload(Ints(100, 1));
  EXPECT_EQ(q.download(total), Ints(100));
  graph.replay();
  graph.replay();
  EXPECT_EQ(q.download(total), Ints(100, 10));
  EXPECT_EQ(q.download(bystander), Ints(100, 1));
}

TEST(Graph, RefusesToWaitAndLeavesTheQueueUsable) {
  Queue q;
  auto values = q.upload(Ints{1});
  EXPECT_TRUE(throws<Error>([&] { q.capture([&] { q.download(values); }); }, "during a capture"));
  EXPECT_TRUE(throws<Error>([&] { q.capture([&] { q.upload(Ints{2}); }); }, "during a capture"));
  EXPECT_EQ(q.download(values), Ints{1});
}

TEST(Specialize, GivesListedSizesAsConstants) {
  const auto path = [](Index rows, Index cols) {
    Coord<3> seen;
    specialize<Sizes<64, 64>, Sizes<dyn, 64>>(
        Coord{rows, cols},
        [&](auto r, auto c) {
          seen = {static_value<decltype(r)>, r, decltype(c)::value};
        },
        [&](Index r, Index c) {
          seen = {0, r, c};
        });
    return seen;
  };
  EXPECT_EQ(path(64, 64), (Coord{64, 64, 64}));
  EXPECT_EQ(path(63, 64), (Coord{dyn, 63, 64}));
  EXPECT_EQ(path(64, 65), (Coord{0, 64, 65}));
}

TEST(Tune, SkipsWhatIsOverTheLimitsAndRemembersTheBest) {
  Queue q;
  auto values = q.upload(std::vector<unsigned>(2048));
  Ints ran;
  const auto tuned = [&](const std::string& key) {
    return tune(
        q, key,
        [&](auto threads) {
          q.launch<churn>(Grid{.blocks = 1, .threads = threads}, values, threads == 2 ? 1 : 300'000);
          ran.push_back(static_cast<int>(threads));
        },
        Const<1>{}, Const<2048>{}, Const<2>{}, 3);
  };
  const Tuning tuning = tuned("a");
  EXPECT_EQ(tuning.best, 2);
  EXPECT_LT(tuning.milliseconds[1], 0);
  EXPECT_EQ(ran.back(), 2);
  ran.clear();
  tuned("a");
  EXPECT_EQ(ran, Ints{2});
  tuned("b");
  EXPECT_GT(ran.size(), 3U);
  const auto too_many = [&](int threads) { q.launch<churn>(Grid{.blocks = 1, .threads = threads}, values, 1); };
  EXPECT_TRUE(throws<LimitError>([&] { tune(q, "", too_many, Ints{2000, 2048}); }, "none of 2", "2048 threads"));
}

}  // namespace
}  // namespace tegel::test
