// A word's history keeps two of many like accesses. A race with any of the others must be found all the same.
#include <tegel/testing.hpp>

namespace tegel::test {
namespace {

/// All threads but the last use a word, and then all but `silent` say so. The last waits for that, and uses it too.
template <class Word, class Count>
TEGEL_FN void hand_over(int me, int last, int silent, bool updates, Word& word, Count& count, Span<int> seen) {
  if (me < last) {
    seen(me) = updates ? atomic_add(word, 1) : word;
    atomic_add(count, 1, me == silent ? MemoryOrder::relaxed : MemoryOrder::release);
    return;
  }
  while (atomic_load(count, MemoryOrder::acquire) < last) continue;
  updates ? seen(me) = word : word = 5;
}

TEGEL_FN void in_grid(Thread t, int silent, bool updates, Span<int> words, Span<int> seen) {
  hand_over(static_cast<int>(t.global.x), static_cast<int>(seen.size()) - 1, silent, updates, words(0), words(1), seen);
}

TEGEL_FN void in_block(Thread t, int silent, bool updates, Span<int> seen, Shared<int, 2> words) {
  if (t.local.x < 2) words(t.local.x) = 0;
  t.barrier();
  hand_over(t.local.x, t.count() - 1, silent, updates, words(0), words(1), seen);
}

TEST(History, MissesNoAccessThatAtomicsLeaveUnordered) {
  Queue q;
  const auto seen = q.allocate<int>(150);
  for (const bool updates : {false, true}) {
    for (const int blocks : {0, 1, 3, 150}) {
      for (const int silent : {-1, 0, 1, 2, 33, 77, 129, 147, 148}) {
        const CheckReport report = run_checked(
            [&] {
              if (blocks == 0) return q.launch<in_block>(Grid{.blocks = 1, .threads = 150}, silent, updates, seen);
              q.launch<in_grid>(Grid{.blocks = blocks, .threads = 150 / blocks}, silent, updates, q.upload({0, 0}),
                                seen);
            },
            {.schedules = 0});
        ASSERT_EQ(report.errors(), silent < 0 ? 0 : 1)
            << updates << ' ' << blocks << ' ' << silent << to_string(report);
        if (silent < 0) continue;
        const Finding::Party& other = report.findings[0].parties[1];
        EXPECT_EQ(other.block[0] * (150 / max(blocks, 1)) + other.thread[0], silent);
      }
    }
  }
}

/// Two threads read each byte of a word, and then one of them writes its byte.
TEGEL_FN void by_bytes(Thread t, int byte, bool waits, Span<char> word, Span<char> seen) {
  seen(t.local.x) = word(t.local.x / 2);
  waits ? t.barrier() : void(warp_shuffle(t, 0, 0));
  if (t.local.x == 2 * byte + 1) word(byte) = 1;
}

TEST(History, MissesNoAccessToASingleByte) {
  Queue q;
  const auto word = q.upload(std::vector<char>(4)), seen = q.allocate<char>(8);
  for (int byte = 0; byte < 4; ++byte) {
    for (const bool waits : {false, true}) {
      const CheckReport report =
          run_checked([&] { q.launch<by_bytes>(Grid{.blocks = 1, .threads = 8}, byte, waits, word, seen); });
      EXPECT_EQ(report.errors(), waits ? 0 : 1) << byte << to_string(report);
    }
  }
}

/// The same as `hand_over`, through an mbarrier.
TEGEL_FN void by_mbarrier(Thread t, int silent, Span<int> seen, Shared<Mbarrier, 1> done, Shared<int, 1> word) {
  if (t.local.x == 0) word(0) = 0, init_barrier(t, done(0), t.count() - (silent < 0 ? 0 : 1));
  t.barrier();
  seen(t.local.x) = word(0);
  if (t.local.x != silent) arrive(t, done(0));
  if (t.local.x == 0) wait_phase(t, done(0), 0), word(0) = 1;
}

TEST(History, MissesNoAccessThatAnMbarrierLeavesUnordered) {
  Queue q;
  const auto seen = q.allocate<int>(150);
  for (const int silent : {-1, 1, 2, 33, 77, 129, 149}) {
    const CheckReport report =
        run_checked([&] { q.launch<by_mbarrier>(Grid{.blocks = 1, .threads = 150}, silent, seen); });
    EXPECT_EQ(report.errors(), silent < 0 ? 0 : 1) << silent << to_string(report);
  }
}

}  // namespace
}  // namespace tegel::test
