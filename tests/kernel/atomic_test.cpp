#include "support/data.hpp"

namespace tegel::test {
namespace {

template <class T>
struct Arithmetic {
  TEGEL_FN void operator()(Thread t, Span<T> cells) const {
    const auto i = static_cast<int>(t.global.x);
    atomic_add(cells(0), static_cast<T>(1));
    atomic_min(cells(1), static_cast<T>(200 - i));
    atomic_max(cells(2), static_cast<T>(i));
  }
};

template <class T>
void expect_arithmetic(int threads) {
  Queue q;
  auto cells = q.upload(std::vector<T>{T(0), T(100), T(0), T(0)});
  q.launch(Grid::over(threads), Arithmetic<T>{}, cells);
  EXPECT_TRUE(near(q.download(cells), {threads + 0.0, 201.0 - threads, threads - 1.0, 0}, 0));
}

TEST(Atomic, AddsAndOrdersEveryType) {
  expect_arithmetic<int>(20000);
  expect_arithmetic<Index>(20000);
  expect_arithmetic<unsigned>(200);
  expect_arithmetic<std::uint64_t>(200);
  expect_arithmetic<float>(5000);
  expect_arithmetic<double>(5000);
  expect_arithmetic<short>(300);
  expect_arithmetic<f16>(300);
  expect_arithmetic<bf16>(250);
}

TEGEL_FN void bitwise(Thread t, Span<Index> cells, Shared<int, 1> count) {
  const int i = t.local.x;
  once(t, [&] { count(0) = 0; });
  t.barrier();
  atomic_or(cells(0), Index{1} << i);
  atomic_and(cells(1), ~(Index{1} << i));
  atomic_xor(cells(2), i + 1);
  atomic_add(cells(3), atomic_exchange(cells(4), i + 1));
  atomic_update(cells(5), [](Index old) { return old * 2; });
  atomic_add(cells(6), atomic_add(count(0), 1));
}

TEST(Atomic, ReturnsOldValuesInGlobalAndSharedMemory) {
  Queue q;
  auto cells = q.upload(std::vector<Index>{0, -1, 0, 0, 0, 1, 0});
  q.launch<bitwise>(Grid{.blocks = 1, .threads = 40}, cells);
  auto found = q.download(cells);
  found[3] += std::exchange(found[4], 0);  // every value was swapped out, or is still there
  constexpr Index top = Index{1} << 40;
  EXPECT_EQ(found, (std::vector<Index>{top - 1, -top, 40, 820, 0, top, 780}));
}

TEGEL_FN void locked_count(Thread t, Span<int> lock, Span<int> count) {
  if (t.local.x % 2 == 0) {
    while (atomic_compare_exchange(lock(0), 0, 1, MemoryOrder::acquire) != 0) continue;
  } else {
    while (atomic_exchange(lock(0), 1, MemoryOrder::acquire) != 0) continue;
  }
  count(0) += atomic_load(lock(0));
  atomic_store(lock(0), 0, MemoryOrder::release);
}

TEST(Atomic, MakesALock) {
  Queue q;
  auto count = q.upload(std::vector{0});
  q.launch<locked_count>(Grid{.blocks = 9, .threads = 70}, q.upload(std::vector{0}), count);
  EXPECT_EQ(q.download(count)[0], 630);
}

/// Each thread waits for the one after it, so they can only finish in reverse.
TEGEL_FN void relay(Thread t, Span<int> turn, Span<int> order) {
  const int mine = t.block_size.x - 1 - t.local.x;
  while ((t.local.x % 2 == 0 ? atomic_load(turn(0), MemoryOrder::acquire)
                             : atomic_add(turn(0), 0, MemoryOrder::acquire)) != mine)
    continue;
  order(mine) = mine == 0 ? 0 : order(mine - 1) + 1;
  atomic_fence();
  atomic_store(turn(0), mine + 1);
}

TEST(Atomic, ThreadsThatWaitLetOthersRun) {
  Queue q;
  auto order = q.allocate<int>(50);
  q.launch<relay>(Grid{.blocks = 1, .threads = 50}, q.upload(std::vector{0}), order);
  EXPECT_EQ(q.download(order), counting<int>(50));
}

TEGEL_FN void look_back(Block<32> blk, Span<int> tickets, Span<int> totals) {
  once(blk, [&] {
    const int mine = atomic_add(tickets(0), 1);
    int before = 0;
    while (mine > 0 && before == 0) before = atomic_load(totals(mine - 1), MemoryOrder::acquire);
    atomic_store(totals(mine), before + 1, MemoryOrder::release);
  });
}

TEST(Atomic, ABlockMayWaitForAnEarlierOne) {
  Queue q;
  auto totals = q.upload(std::vector<int>(500));
  q.launch<look_back>(Grid{.blocks = 500}, q.upload(std::vector{0}), totals);
  EXPECT_EQ(q.download(totals), counting<int>(500, 1));
}

}  // namespace
}  // namespace tegel::test
