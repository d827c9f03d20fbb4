#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "support/data.hpp"
#include "tegel/base/host_hooks.hpp"

namespace tegel::test {
namespace {

/// Ends only if all blocks run at once.
TEGEL_FN void gather_all(Thread t, Span<int> arrived) {
  atomic_add(arrived(0), 1);
  while (atomic_load(arrived(0)) < t.grid_size.x) {
  }
}

bool all_blocks_meet() {
  Queue q("cpu");
  auto arrived = q.upload({0});
  q.launch<gather_all>(Grid{.blocks = q.device().compute_units, .threads = 1}, arrived);
  return q.download(arrived)[0] == q.device().compute_units;
}

Index threads_of_process() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), std::filesystem::directory_iterator());
}

/// Runs `body` in a child with five workers, and returns its status. A hang ends it by SIGALRM.
template <class Body>
int in_child(Body body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    setenv("TEGEL_THREADS", "5", 1);
    _exit(body() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST(Workers, ServeAChildForkedWhileOthersLaunch) {
  EXPECT_EQ(0, in_child([] {
              std::atomic<bool> done = !all_blocks_meet();
              std::thread busy([&] {
                while (!done) all_blocks_meet();
              });
              int failures = 0;
              for (int i = 0; i < 33; ++i) failures += in_child(all_blocks_meet) != 0 ? 1 : 0;
              const bool was_running = !done.exchange(true);
              busy.join();
              return was_running && failures == 0;
            }));
}

TEST(Workers, GiveEachHostThreadAWholeTeamAndAreReused) {
  EXPECT_EQ(0, in_child([] {
              std::atomic<int> met = 0;
              std::vector<std::thread> hosts(3);
              for (std::thread& host : hosts) {
                host = std::thread([&] {
                  for (int i = 0; i < 17; ++i) met += all_blocks_meet() ? 1 : 0;
                });
              }
              for (std::thread& host : hosts) host.join();
              return met == 3 * 17 && threads_of_process() <= 1 + 3 * 5;
            }));
}

TEST(Workers, NumberAsTheEnvironmentSays) {
  EXPECT_EQ(0, in_child([] {
              setenv("OMP_NUM_THREADS", "7,2", 1);
              const int own = Queue("cpu").device().compute_units;
              unsetenv("TEGEL_THREADS");
              return own == 5 && Queue("cpu").device().compute_units == 7 && all_blocks_meet();
            }));
}

TEST(Workers, StopWhenTheHostInterrupts) {
  EXPECT_EQ(0, in_child([] {
              static int asked = 0;
              const hooks::Host host{hooks::run_team, []() noexcept { return ++asked % 3 == 0; }, nullptr};
              hooks::host = &host;
              Queue q("cpu");
              auto arrived = q.upload({0});
              // More blocks than workers never meet.
              const bool alone = throws<Error>([&] { q.launch<gather_all>(Grid{.blocks = 99, .threads = 1}, arrived); },
                                               "interrupted");
              const bool in_clusters =
                  throws<Error>([&] { q.launch<gather_all>(Grid{.blocks = 98, .threads = 1, .cluster = 2}, arrived); },
                                "interrupted");
              q.wait();
              hooks::host = nullptr;
              return alone && in_clusters && all_blocks_meet();
            }));
}

template <int KiB>
[[gnu::always_inline]] inline int through_locals(int value) {
  volatile int locals[KiB * 256];
  locals[value] = value;
  return locals[value];
}

template <int KiB>
[[gnu::always_inline]] inline void keep_locals(Thread t, Span<int> out) {
  t.barrier();
  out(t.local.x) = through_locals<KiB>(t.local.x);
}

[[gnu::noinline]] int through_a_frame_of_its_own(int value) { return through_locals<3000>(value); }

void overflow(Thread t, Span<int> out) {
  t.barrier();
  out(t.local.x) = through_a_frame_of_its_own(t.local.x);
}

TEST(Stack, HoldsAsMuchAsAGpuAllows) {
  Queue q("cpu");
  auto out = q.allocate<int>(3);
  q.launch<keep_locals<511>>(Grid{.blocks = 1, .threads = 3}, out);
  EXPECT_EQ(q.download(out), counting<int>(3));
#if defined(__OPTIMIZE__)
  EXPECT_TRUE(throws<LimitError>([&] { q.launch<keep_locals<700>>(Grid{.blocks = 1, .threads = 3}, out); },
                                 "KiB of local memory", "512 KiB"));
#endif
}

TEST(StackDeathTest, AnOverflowIsNamed) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  Queue q("cpu");
  auto out = q.allocate<int>(9);
  EXPECT_DEATH(q.launch<overflow>(Grid{.blocks = 1, .threads = 9}, out), "overflowed its stack");
}

}  // namespace
}  // namespace tegel::test
