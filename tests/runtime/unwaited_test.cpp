#include "support/data.hpp"

namespace tegel::test {
namespace {

TEGEL_FN void demand_even(Thread t, int number) { require(t, number % 2 == 0, "odd:", number); }

enum class Lifetime { local, lasting, leaked, adopted };

[[noreturn]] void launch_and_exit(Lifetime lifetime, int number, int status) {
  const auto use = [&](Queue& q) { q.launch<demand_even>(Grid::over(1), number); };
  static Queue lasting;
  static auto* const leaked = new Queue;
  if (lifetime == Lifetime::local || lifetime == Lifetime::adopted) {
    Queue q = lifetime == Lifetime::local ? Queue() : Queue::adopt(nullptr);
    use(q);
  } else {
    use(lifetime == Lifetime::lasting ? lasting : *leaked);
  }
  std::exit(status);  // NOLINT(concurrency-mt-unsafe)
}

TEST(UnwaitedDeathTest, AFaultThatNobodyWaitsForFailsTheProgram) {
  using ::testing::ExitedWithCode;
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(launch_and_exit(Lifetime::local, 3, 0), ExitedWithCode(1), "no wait had thrown.*odd: 3");
  EXPECT_EXIT(launch_and_exit(Lifetime::lasting, 5, 0), ExitedWithCode(1), "odd: 5");
  EXPECT_EXIT(launch_and_exit(Lifetime::leaked, 7, 0), ExitedWithCode(1), "odd: 7");
  EXPECT_EXIT(launch_and_exit(Lifetime::leaked, 7, 42), ExitedWithCode(42), "odd: 7");
  EXPECT_EXIT(launch_and_exit(Lifetime::leaked, 8, 0), ExitedWithCode(0), "");
  if (Queue().device().kind != DeviceKind::cuda) return;
  EXPECT_EXIT(launch_and_exit(Lifetime::adopted, 9, 0), ExitedWithCode(1), "odd: 9");
}

}  // namespace
}  // namespace tegel::test
