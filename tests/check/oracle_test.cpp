// Random programs, judged by the checker and by comparing every pair of their accesses.
#include <random>
#include <tegel/testing.hpp>

namespace tegel {
namespace {

enum Deed { nothing, load, store, atomic_read, atomic_write };
enum Wait { no_wait, for_warp, for_block };

constexpr int blocks = 2;
constexpr int threads = 64;
constexpr int rounds = 5;

TEGEL_FN void play(Thread t, Matrix<const int> deeds, Span<const int> waits, Span<int> word, Span<int> seen) {
  for (int round = 0; round < rounds; ++round) {
    const int deed = deeds(t.global.x, round);
    if (deed == load) seen(t.global.x) = word(0);
    if (deed == store) word(0) = static_cast<int>(t.global.x) + 1000 * round + 1;
    if (deed == atomic_read) seen(t.global.x) = atomic_load(word(0));
    if (deed == atomic_write) atomic_add(word(0), 1 << 20);
    if (waits(round) == for_warp) warp_barrier(t);
    if (waits(round) == for_block) t.barrier();
  }
}

struct Step {
  int thread;
  int round;
  int deed;
};

bool race(const Step& a, const Step& b, const std::vector<int>& waits) {
  const bool one_writes = a.deed == store || a.deed == atomic_write || b.deed == store || b.deed == atomic_write;
  if (a.thread == b.thread || !one_writes || (a.deed >= atomic_read && b.deed >= atomic_read)) return false;
  for (int round = std::min(a.round, b.round); round < std::max(a.round, b.round); ++round) {
    if (waits[round] == for_block && a.thread / threads == b.thread / threads) return false;
    if (waits[round] == for_warp && a.thread / 32 == b.thread / 32) return false;
  }
  return true;
}

TEST(Oracle, AgreesOnRandomPrograms) {
  std::mt19937 bits(1);
  const auto pick = [&](int count) { return static_cast<int>(bits() % count); };
  Queue q;
  const auto word = q.upload(std::vector{0});
  const auto seen = q.allocate<int>(blocks * threads);
  const int trials = 1500;
  int racy = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::vector<int> waits(rounds);
    for (int& wait : waits) wait = pick(3);
    // Mostly readers, within a warp, a block or the grid: that is where a short history could lose a race.
    const int reach = 32 << pick(3);
    std::vector<int> deeds(blocks * threads * rounds);
    for (int i = 2 + pick(6); i > 0; --i) deeds[pick(reach * rounds)] = pick(4) == 0 ? atomic_read : load;
    for (int i = pick(3); i > 0; --i) deeds[pick(reach * rounds)] = pick(2) == 0 ? store : atomic_write;
    std::vector<Step> steps;
    bool expected = false;
    for (int i = 0; i < std::ssize(deeds); ++i) {
      if (deeds[i] == nothing) continue;
      const Step step{i / rounds, i % rounds, deeds[i]};
      for (const Step& other : steps) expected |= race(step, other, waits);
      steps.push_back(step);
    }
    const CheckReport report = run_checked([&] {
      q.launch<play>(Grid{.blocks = blocks, .threads = threads}, q.upload(deeds, blocks * threads, rounds),
                     q.upload(waits), word, seen);
    });
    ASSERT_EQ(report.errors() > 0, expected) << "trial " << trial << '\n' << to_string(report);
    racy += expected ? 1 : 0;
  }
  EXPECT_GT(racy, trials / 4);
  EXPECT_LT(racy, trials * 3 / 4);
}

}  // namespace
}  // namespace tegel
