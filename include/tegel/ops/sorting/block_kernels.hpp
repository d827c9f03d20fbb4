#pragma once

#include "tegel/kernel/atomic.hpp"
#include "tegel/numeric/integer_math.hpp"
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
/// Each thread has `each` keys, a power of two. Of their best, number k bounds the keys that can matter, and so at most
/// k threads have any. Equal keys stay in their order, also from one such launch to the next.
template <class U>
struct SelectFirst {
  static constexpr KernelId id = select_first(dtype_of<U>);
  static constexpr LaunchOptions options{};
  static constexpr int threads = selecting_threads;
  using Key = RankedKey<U>;

  /// `candidates` has room for k * each keys, and the rows of `work.to` have this `pitch`.
  TEGEL_FN void operator()(Block<threads> blk, const Sorting& work, int k, int each, Index pitch,
                           Shared<Key, threads> best, Shared<Key, threads> leaders, Shared<Key, dyn> candidates,
                           Shared<int, 1> found) const {
    const Index start = blk.index.y * work.length;
    const U* const keys = &work.from.key<U>(start);
    const auto first = static_cast<int>(blk.index.x * threads * each);
    const int end = first + tegel::min(work.length - first, threads * each);
    const auto for_keys = [&](int count, int origin, int step, auto number_of, auto f) {
      for (int base = origin; base < count; base += batch * step) {
        U values[batch] = {};
        int numbers[batch];
        unroll<batch>([&](auto i) {
          numbers[i] = number_of(base + int{i} * step);
          if (numbers[i] < end) values[i] = keys[numbers[i]];
        });
        unroll<batch>([&](auto i) {
          if (numbers[i] < end) f(Key{work.order.rank_of(values[i]), numbers[i]});
        });
      }
    };
    for_each(blk, threads, [&](Index thread) {
      Key mine = Key::none();
      for_keys(
          end, first + static_cast<int>(thread), threads, [](int number) { return number; },
          [&](const Key& key) { mine = key.comes_before(mine) ? key : mine; });
      best(thread) = mine, leaders(thread) = Key::none();
    });
    once(blk, [&] { found(0) = 0; });
    blk.barrier();
    for_each(blk, threads, [&](Index thread) {
      const Key mine = best(thread);
      const int before = count_before(mine, best, threads);
      if (mine.number < end) leaders(before) = mine;
    });
    blk.barrier();
    for_each(blk, threads, [&](Index thread) {
      const Key bound = leaders(k - 1);
      const int shift = static_cast<int>(31 - clz(static_cast<std::uint32_t>(each)));
      const auto number_of = [&](int i) {
        const int leader = i < k * each ? leaders(i >> shift).number : end;
        return leader < end ? first + (leader & (threads - 1)) + (i & (each - 1)) * threads : end;
      };
      for_keys(k * each, static_cast<int>(thread), threads, number_of, [&](const Key& key) {
        if (!bound.comes_before(key)) candidates(atomic_add(found(0), 1)) = key;
      });
    });
    blk.barrier();
    const int count = found(0);
    for_each(blk, count, [&](Index slot) {
      const Key mine = candidates(slot);
      const U key = keys[mine.number];
      const int place = work.from.place(start, mine.number);
      const int before = count_before(mine, candidates, count);
      if (before < k) work.to.put(blk.index.y * pitch + blk.index.x * k + before, key, place);
    });
  }

 private:
  static constexpr int batch = 16;

  template <class Keys>
  TEGEL_FN static int count_before(const Key& key, const Keys& others, int count) {
    int before = 0;
    for (int other = 0; other < count; ++other) before += int{others(other).comes_before(key)};
    return before;
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
