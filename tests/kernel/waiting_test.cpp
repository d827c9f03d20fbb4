#include "support/data.hpp"

namespace tegel::test {
namespace {

/// Threads go round the loop differently often, and meet only in its first round. A compiler may copy that round.
template <bool Reduces>
TEGEL_FN void ragged_loop(Thread t, Span<int> out, Shared<int, 70> cells) {
  const int me = t.local.x;
  cells(me) = me;
  int total = 0;
  for (int round = 0; round <= me % 7; ++round) {
    if (round == 0) t.barrier();
    if (Reduces && round == 0) total += block_reduce(t, 1);
    total += cells(69 - round);
  }
  out(me) = total;
}

TEST(Waiting, ThreadsMeetInALoopThatTheyRunUnequally) {
  Queue q;
  auto out = q.allocate<int>(70);
  std::vector<int> expected(70);
  for (int i = 0; i < 70; ++i) expected[i] = (i % 7 + 1) * 69 - i % 7 * (i % 7 + 1) / 2;
  q.launch<ragged_loop<false>>(Grid{.blocks = 1, .threads = 70}, out);
  EXPECT_EQ(q.download(out), expected);
  for (int& value : expected) value += 70;
  q.launch<ragged_loop<true>>(Grid{.blocks = 1, .threads = 70}, out);
  EXPECT_EQ(q.download(out), expected);
}

/// In each round two blocks raise a flag and then read the other's. They keep in step where they run at once.
TEGEL_FN void raise_then_read(Thread t, Matrix<int> flags, Matrix<int> seen) {
  const Index me = t.block.x;
  for (Index round = 0; round < flags.extent(1); ++round) {
    for (int tries = 0; round > 0 && tries < 200 && atomic_load(flags(1 - me, round - 1)) == 0;) ++tries;
    atomic_store(flags(me, round), 1);
    atomic_fence();
    seen(me, round) = atomic_load(flags(1 - me, round));
  }
}

TEST(Waiting, AFenceKeepsAStoreBeforeALoad) {
  Queue q;
  constexpr int rounds = 5001;
  auto seen = q.allocate<int>(2, rounds);
  q.launch<raise_then_read>(Grid{.blocks = 2, .threads = 1}, q.upload(std::vector<int>(seen.size()), 2, rounds), seen);
  const std::vector<int> found = q.download(seen);
  int both_missed = 0;
  for (int round = 0; round < rounds; ++round) both_missed += found[round] + found[rounds + round] == 0 ? 1 : 0;
  EXPECT_EQ(both_missed, 0);
}

TEGEL_FN void pass_the_baton(Thread t, Span<int> turn, int dropper) {
  const int me = static_cast<int>(t.block.x);
  while ((me % 2 == 0 ? atomic_load(turn(0)) : atomic_add(turn(0), 0)) != me) continue;
  require(t, me != dropper, "dropped");
  atomic_store(turn(0), me + 1);
}

TEST(Waiting, AFailureEndsThoseThatPollForIt) {
  Queue q;
  if (q.device().kind == DeviceKind::opencl) GTEST_SKIP() << "OpenCL's blocks may not wait for each other";
  const Grid grid{.blocks = 9, .threads = 1};
  q.launch<pass_the_baton>(grid, q.upload({0}), 3);
  EXPECT_TRUE(throws<KernelError>([&] { q.wait(); }, "dropped"));
  auto turn = q.upload({0});
  q.launch<pass_the_baton>(grid, turn, -1);
  EXPECT_EQ(q.download(turn)[0], 9);
}

}  // namespace
}  // namespace tegel::test
