#include <array>

#include "support/data.hpp"

namespace tegel::test {
namespace {

using Numbers = std::vector<int>;

TEGEL_FN void triple(Thread t, Span<int> values) { values(t.global.x) *= 3; }

/// Fails where an earlier trial has left its count.
TEGEL_FN void append(Thread t, Span<int> count, Span<int> list) {
  const int at = atomic_add(count(0), 1);
  require(t, at < list.size());
  list(at) += 1;
}

struct AddsToMember {
  Span<int> sums;
  TEGEL_FN void operator()(Thread t, int* raw) const {
    sums(t.global.x) += 1;
    raw[t.global.x] += 2;
  }
};

template <class Run>
void tune_twice_over(Queue& q, Run run) {
  const Tuning tuning = tune(q, "", run, 1, 2);
  EXPECT_GT(tuning.milliseconds[0], 0);
  EXPECT_GT(tuning.milliseconds[1], 0);
}

TEST(Tune, AppliesKernelsOnceAndStartsEachTrialAfresh) {
  Queue q;
  auto values = q.upload(Numbers{1, 2, 3, 4, 5});
  auto count = q.upload(Numbers{0});
  auto list = q.upload(Numbers(7));
  tune_twice_over(q, [&](int) {
    q.launch<triple>(Grid::over(3), slice(values, Range(1, 4)));
    q.launch<triple>(Grid::over(5), values);
    q.launch<append>(Grid::over(7), count, list);
  });
  EXPECT_EQ(q.download(values), (Numbers{3, 18, 27, 36, 15}));
  EXPECT_EQ(q.download(list), Numbers(7, 1));
}

TEST(Tune, UndoesWritesThroughMembersAndPointersAndOtherQueues) {
  Queue q;
  auto sums = q.upload(Numbers(3));
  auto raw = q.upload(Numbers(3));
  tune_twice_over(q, [&](int) { Queue().launch(Grid::over(3), AddsToMember{sums}, raw.data()); });
  EXPECT_EQ(q.download(sums), Numbers(3, 1));
  EXPECT_EQ(q.download(raw), Numbers(3, 2));
}

TEST(Tune, UndoesOpsStreamsAndUploads) {
  Queue q;
  auto signal = q.upload(std::vector<float>{-8, 3, -2});
  auto values = q.upload(Numbers{1, 2, 3});
  auto seen = q.upload(Numbers{5});
  Numbers first_seen;
  tune_twice_over(q, [&](int) {
    ops::leaky_relu(q, signal, signal, 0.5);
    scan(q, values, values);
    first_seen.push_back(q.download(seen)[0]);
    q.upload(Numbers{6}, seen);
  });
  EXPECT_EQ(q.download(signal), (std::vector<float>{-4, 3, -1}));
  EXPECT_EQ(q.download(values), (Numbers{1, 3, 6}));
  EXPECT_EQ(first_seen, Numbers(13, 5));
}

TEST(Tune, UndoesATrialThatThrows) {
  Queue q;
  auto values = q.upload(Numbers{1});
  const auto run = [&](int threads) {
    q.launch<triple>(Grid::over(1), values);
    q.launch<triple>(Grid{.blocks = 1, .threads = threads}, values);
  };
  EXPECT_EQ(tune(q, "", run, 2048, 1).best, 1);
  EXPECT_TRUE(throws<ArgumentError>([&] { tune(q, "", run, -1); }));
  const Graph graph = q.capture([&] { run(1); });
  const auto replay = [&](int) { graph.replay(); };
  EXPECT_TRUE(throws<Error>([&] { tune(q, "", replay, 1); }, "graph"));
  EXPECT_EQ(q.download(values), Numbers{9});
}

TEST(Tune, RestoresTheCallersMemoryButNotWhatATrialHasFreed) {
  Queue q("cpu");
  Numbers kept{1, 2, 3};
  std::array on_stack{7};
  tune_twice_over(q, [&](int configuration) {
    for (const Index size : {5, 3001, 100'001}) {
      Numbers temporary(size, configuration);
      q.launch<triple>(Grid::over(5), view(temporary, size));
      EXPECT_EQ(temporary[4], 3 * configuration);
    }
    std::array local{1};
    q.launch<triple>(Grid::over(1), view(local, 1));
    q.launch<triple>(Grid::over(1), q.upload(local));
    scan(q, view(kept, 3), view(kept, 3));
    q.launch<triple>(Grid::over(1), view(on_stack, 1));
  });
  EXPECT_EQ(kept, (Numbers{1, 3, 6}));
  EXPECT_EQ(on_stack[0], 21);
}

}  // namespace
}  // namespace tegel::test
