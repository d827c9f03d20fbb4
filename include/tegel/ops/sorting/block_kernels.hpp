#pragma once

#include "tegel/kernel/atomic.hpp"
#include "tegel/ops/sorting/keys.hpp"

// Sorting and selecting within a block's shared memory.
namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr int block_keys = 2048;

inline constexpr KernelTemplate sort_short_rows{"SortShortRows", 1, 0, "tegel/ops/sorting/block_kernels.hpp"};

/// A bitonic network. Each of the block's rows has 2^`bits` slots.
template <class U>
struct SortShortRows {
  static constexpr KernelId id = sort_short_rows(dtype_of<U>);
  static constexpr LaunchOptions options{};

  TEGEL_FN void operator()(Block<256> blk, const Sorting& work, int bits,
                           Shared<RankedKey<U>, block_keys> slots) const {
    const int width = 1 << bits;
    const auto start_of = [&](Index slot) {
      const Index row = blk.index.x * (block_keys >> bits) + (slot >> bits);
      return row < work.rows && (slot & (width - 1)) < work.length ? row * work.length : -1;
    };
    for_each(blk, block_keys, [&](Index slot) {
      const auto i = static_cast<int>(slot & (width - 1));
      const Index start = start_of(slot);
      slots(slot) = start < 0 ? RankedKey<U>::none() : RankedKey<U>{work.order.rank_of(work.from.key<U>(start + i)), i};
    });
    blk.barrier();
    for (int run = 1; run < width; run *= 2) {
      for (int gap = run; gap > 0; gap /= 2) {
        // Two sorted runs first meet back to back, and so all comparisons go one way.
        for_each(blk, block_keys / 2, [&](Index pair) {
          const auto low = static_cast<int>(pair + (pair & -gap));
          const int high = low ^ (gap == run ? 2 * gap - 1 : gap);
          const RankedKey<U> a = slots(low), b = slots(high);
          if (b.comes_before(a)) slots(low) = b, slots(high) = a;
        });
        blk.barrier();
      }
    }
    for_each(blk, block_keys, [&](Index slot) {
      const Index start = start_of(slot);
      if (start >= 0)
        work.to.put(start + (slot & (width - 1)), work.from.key<U>(start + slots(slot).number), slots(slot).number);
    });
  }
};

inline constexpr int selecting_threads = 256;

inline constexpr KernelTemplate select_first{"SelectFirst", 1, 0, "tegel/ops/sorting/block_kernels.hpp"};

/// Keeps, in order, the first `k` of each piece of a row, or all of a shorter one. x counts pieces, and y rows.
///
/// Each thread has `each` keys. Of their best, number k bounds the keys that can matter, and so at most k threads have
/// any. Equal keys stay in their order, also from one such launch to the next.
template <class U>
struct SelectFirst {
  static constexpr KernelId id = select_first(dtype_of<U>);
  static constexpr LaunchOptions options{};
  static constexpr int threads = selecting_threads;
  using Key = RankedKey<U>;

  /// `ranks` and `numbers` have room for k * each keys, and the rows of `work.to` have this `pitch`.
  TEGEL_FN void operator()(Block<threads> blk, const Sorting& work, int k, int each, Index pitch,
                           Shared<Key, threads + 1> best, Shared<U, dyn> ranks, Shared<int, dyn> numbers,
                           Shared<int, 1> found) const {
    const Index start = blk.index.y * work.length;
    const auto first = static_cast<int>(blk.index.x * threads * each);
    const int end = first + tegel::min(work.length - first, threads * each);
    const auto for_keys = [&](Index thread, auto f) {
      for (int base = first + static_cast<int>(thread); base < end; base += 8 * threads) {
        U keys[8] = {};
        unroll<8>([&](auto i) {
          if (int{i} * threads < end - base) keys[i] = work.from.key<U>(start + base + i * threads);
        });
        unroll<8>([&](auto i) {
          if (int{i} * threads < end - base) f(Key{work.order.rank_of(keys[i]), base + int{i} * threads});
        });
      }
    };
    for_each(blk, threads, [&](Index thread) {
      Key mine = Key::none();
      for_keys(thread, [&](const Key& key) { mine = key.comes_before(mine) ? key : mine; });
      best(thread) = mine;
    });
    once(blk, [&] { best(threads) = Key::none(), found(0) = 0; });
    blk.barrier();
    for_each(blk, threads, [&](Index thread) {
      const Key mine = best(thread);
      int before = 0;
      for (int other = 0; other < threads; ++other) before += int{best(other).comes_before(mine)};
      if (before == k - 1 && mine.number < end) best(threads) = mine;
    });
    blk.barrier();
    for_each(blk, threads, [&](Index thread) {
      const Key bound = best(threads);
      if (bound.comes_before(best(thread))) return;
      for_keys(thread, [&](const Key& key) {
        if (bound.comes_before(key)) return;
        const int slot = atomic_add(found(0), 1);
        ranks(slot) = key.rank, numbers(slot) = key.number;
      });
    });
    blk.barrier();
    const int count = found(0);
    for_each(blk, count, [&](Index slot) {
      const Key mine{ranks(slot), numbers(slot)};
      int before = 0;
      for (int other = 0; other < count; ++other) before += int{Key{ranks(other), numbers(other)}.comes_before(mine)};
      if (before < k)
        work.to.put(blk.index.y * pitch + blk.index.x * k + before, work.from.key<U>(start + mine.number),
                    work.from.place(start, mine.number));
    });
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
