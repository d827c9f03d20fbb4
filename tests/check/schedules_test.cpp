#include <numeric>
#include <tegel/testing.hpp>

namespace tegel::test {
namespace {

/// The lock hides the race unless the second block takes it first.
TEGEL_FN void race_behind_lock(Thread t, Span<int> lock, Span<int> data) {
  if (t.block.x == 0) data(0) = 1;
  while (atomic_exchange(lock(0), 1, MemoryOrder::acquire) != 0) {
  }
  atomic_store(lock(0), 0, MemoryOrder::release);
  if (t.block.x == 1) data(1) = data(0);
}

/// Thread 0 mostly draws the first ticket.
TEGEL_FN void counts_on_first_ticket(Thread t, Span<int> data, Shared<int, 1> tickets) {
  once(t, [&] { tickets(0) = 0; });
  t.barrier();
  const int ticket = atomic_add(tickets(0), 1);
  if (t.local.x == 0) data(ticket) = 1;
}

TEGEL_FN void take_ticket(Thread t, Span<int> counter, Span<int> tickets) {
  tickets(t.global.x) += atomic_add(counter(0), 1);
  if (t.global.x == 0) print("once");
}

TEGEL_FN void searches(Thread t, Span<int> best, int rounds) {
  for (int i = 0; i < rounds; ++i) {
    if (atomic_load(best(0)) <= i % 7 + t.local.x) atomic_max(best(0), i % 7);
  }
}

struct Best {
  int value, index;
};

TEGEL_FN void find_best(Block<64> blk, bool breaks_ties, Span<const Best> all, Span<int> index) {
  const Best best = block_reduce(blk, all, Best{0, 0}, [=](Best a, Best b) {
    return b.value > a.value || (breaks_ties && b.value == a.value && b.index < a.index) ? b : a;
  });
  once(blk, [&] { index(0) = best.index; });
}

TEST(Schedules, AReductionMustNotDependOnItsOrder) {
  Queue q;
  std::vector<Best> all(101);
  for (int i = 0; i < 101; ++i) all[i] = {i / 2, i};
  for (const bool breaks_ties : {false, true}) {
    const CheckReport report =
        run_checked([&] { q.launch<find_best>(Grid{}, breaks_ties, q.upload(all), q.allocate<int>(1)); });
    EXPECT_EQ(to_string(report).find("does not commute") == std::string::npos, breaks_ties) << to_string(report);
  }
}

CheckReport behind_lock(const CheckOptions& options) {
  return run_checked(
      [] {
        Queue q;
        auto lock = q.upload({0}), data = q.upload({0, 0});
        q.launch<race_behind_lock>(Grid{.blocks = 2, .threads = 1}, lock, data);
      },
      options);
}

TEST(Schedules, FindWhatTheFirstOrderHides) {
  EXPECT_EQ(behind_lock({.schedules = 0}).errors(), 0);
  const CheckReport report = behind_lock({});
  ASSERT_EQ(report.errors(), 1) << to_string(report);
  EXPECT_EQ(report.launches, 1);
  EXPECT_EQ(report.findings[0].kind, "race");
  EXPECT_NE(report.findings[0].notes.back().find("--seed 1 repeats it"), std::string::npos);
  EXPECT_EQ(to_string(behind_lock({.schedules = 0, .seed = 1})), to_string(report));
}

TEST(Schedules, ReachIntoABlockWhenMoreAreAskedFor) {
  const auto errors = [](const CheckOptions& options) {
    const auto launch = [] {
      Queue q;
      auto data = q.allocate<int>(1);
      q.launch<counts_on_first_ticket>(Grid{.blocks = 1, .threads = 8}, data);
    };
    return run_checked(launch, options).errors();
  };
  EXPECT_EQ(errors({}), 0);
  EXPECT_EQ(errors({.schedules = 5}), 1);
}

TEST(Schedules, LeaveTheFirstOrdersResultsAndOutput) {
  Queue q;
  std::vector<int> tickets(35, 100), expected(35);
  std::iota(expected.begin(), expected.end(), 100);
  auto counter = q.upload({0});
  testing::internal::CaptureStdout();
  const auto launch = [&] { q.launch<take_ticket>(Grid{.blocks = 5, .threads = 7}, counter, view(tickets)); };
  EXPECT_EQ(run_checked(launch, {.schedules = 9}).errors(), 0);
  EXPECT_EQ(q.download(counter)[0], 35);
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "once\n");
  EXPECT_EQ(tickets, expected);
}

TEST(Schedules, DoNotTakeABoundedLoopOfAtomicsForADeadlock) {
  Queue q;
  auto best = q.upload({0});
  EXPECT_TRUE(runs_clean([&] { q.launch<searches>(Grid{.blocks = 1, .threads = 2}, best, 1'100'000); }));
  EXPECT_EQ(q.download(best)[0], 6);
}

}  // namespace
}  // namespace tegel::test
