#pragma once

#include "tegel/kernel/atomic.hpp"
#include "tegel/kernel/block_collectives.hpp"
#include "tegel/kernel/warp.hpp"
#include "tegel/numeric/integer_math.hpp"
#include "tegel/ops/sorting/keys.hpp"

// A stable sort by one byte of the rank at a time, from the lowest. On a GPU a pass counts the digits in groups of
// tiles, adds the groups' counts up, and moves the keys of each tile; y counts rows.
namespace TEGEL_NAMESPACE::ops::detail {

struct RadixPass {
  static constexpr int digits = 256;
  static constexpr int threads = 512;

  /// The keys of a thread. A tile and its places fit the shared memory of every GPU.
  TEGEL_FN static constexpr int each(int key_bytes) { return key_bytes <= 4 ? 12 : 8; }

  int shift;
  /// A group has 2^`group_bits` tiles.
  int group_bits;
  Index tiles, groups;
  /// Null where a row is one tile, which needs no counts.
  int* counts;

  /// How often each digit occurs before a tile in its group, and before a group in its row. One more group ends a row.
  TEGEL_FN int* before_tile(Index row, Index tile) const {
    return counts + (row * (tiles + groups + 1) + tile) * digits;
  }
  TEGEL_FN int* before_group(Index row, Index group) const { return before_tile(row, tiles + group); }

  template <class U>
  TEGEL_FN int digit_of(const KeyOrder& order, U key) const {
    return static_cast<int>(order.rank_of(key) >> shift & 255);
  }
};

/// Calls f(is_there), which tells whether a number is below `count`, and costs nothing where all up to `Tile` are.
template <int Tile, class F>
TEGEL_FN void with_bound(int count, F f) {
  if (count >= Tile) return f([](int /*number*/) { return true; });
  f([count](int number) { return number < count; });
}

inline constexpr KernelTemplate count_digits{"CountDigits", 1, 0, "tegel/ops/sorting/radix_kernels.hpp"};

/// x counts groups, each of which gets its own counts for now.
template <class U>
struct CountDigits {
  static constexpr KernelId id = count_digits(dtype_of<U>);
  static constexpr LaunchOptions options{RadixPass::threads, 4, Target::gpu};
  static constexpr int threads = RadixPass::threads;
  static constexpr int each = RadixPass::each(sizeof(U));

  TEGEL_FN void operator()(Thread t, const Sorting& work, const RadixPass& pass,
                           Shared<int, RadixPass::digits> counts) const {
    const bool has_digit = t.local.x < RadixPass::digits;
    if (has_digit) counts(t.local.x) = 0;
    const Index end = tegel::min((t.block.x + 1) << pass.group_bits, pass.tiles);
    for (Index tile = t.block.x << pass.group_bits; tile < end; ++tile) {
      const auto first = static_cast<int>(tile * threads * each);
      const U* const from = &work.from.key<U>(t.block.y * work.length + first);
      with_bound<threads * each>(work.length - first, [&](auto is_there) {
        U keys[each] = {};
        unroll<each>([&](auto i) {
          if (is_there(int{i} * threads + t.local.x)) keys[i] = from[i * threads + t.local.x];
        });
        if (has_digit) pass.before_tile(t.block.y, tile)[t.local.x] = counts(t.local.x);
        t.barrier();
        unroll<each>([&](auto i) {
          if (is_there(int{i} * threads + t.local.x)) atomic_add(counts(pass.digit_of(work.order, keys[i])), 1);
        });
      });
      t.barrier();
    }
    if (has_digit) pass.before_group(t.block.y, t.block.x)[t.local.x] = counts(t.local.x);
  }
};

inline constexpr KernelTemplate add_counts{"AddCounts", 0, 0, "tegel/ops/sorting/radix_kernels.hpp"};

/// Turns each group's count into the total of those before it. Threads have a digit along x, and a stretch of the
/// groups along y.
struct AddCounts {
  static constexpr KernelId id = add_counts();
  static constexpr LaunchOptions options{1024, 0, Target::gpu};

  TEGEL_FN void operator()(Thread t, const RadixPass& pass, Shared<int, 1024> totals) const {
    const Index stretch = ceil_div(pass.groups, t.block_size.y);
    const Index first = t.local.y * stretch, end = tegel::min(first + stretch, pass.groups);
    const auto count = [&](Index group) -> int& { return pass.before_group(t.block.y, group)[t.global.x]; };
    const auto for_counts = [&](auto f) {
      for (Index group = first; group < end; group += 8) {
        int some[8];
        unroll<8>([&](auto i) { some[i] = group + i < end ? count(group + i) : 0; });
        unroll<8>([&](auto i) {
          if (group + i < end) f(group + i, some[i]);
        });
      }
    };
    int total = 0;
    for_counts([&](Index /*group*/, int own) { total += own; });
    totals(t.number()) = total;
    t.barrier();
    total = 0;
    for (int y = 0; y < t.local.y; ++y) total += totals(y * t.block_size.x + t.local.x);
    for_counts([&](Index group, int own) { count(group) = total, total += own; });
    if (t.local.y + 1 == t.block_size.y) count(pass.groups) = total;
  }
};

inline constexpr KernelTemplate move_keys{"MoveKeys", 1, 0, "tegel/ops/sorting/radix_kernels.hpp"};

/// A block sorts its tile in shared memory, so that keys with one digit leave it as neighbours.
template <class U>
struct MoveKeys {
  static constexpr KernelId id = move_keys(dtype_of<U>);
  static constexpr LaunchOptions options{RadixPass::threads, 2, Target::gpu};
  static constexpr int digits = RadixPass::digits;
  static constexpr int threads = RadixPass::threads;
  static constexpr int each = RadixPass::each(sizeof(U));
  static constexpr int tile = threads * each;
  static constexpr int warps = threads / warp_size;

  TEGEL_FN void operator()(Thread t, const Sorting& work, const RadixPass& pass,
                           Shared<std::uint16_t, warps, digits> starts, Shared<Index, digits> shifts,
                           Shared<U, tile> sorted, Shared<int, tile> places) const {
    const Index start = t.block.y * work.length;
    const auto first = static_cast<int>(t.block.x * tile);
    const int own = t.warp() * each * warp_size + t.lane();
    with_bound<tile>(work.length - first, [&](auto is_there) {
      const auto load = [&](const auto* row, auto& values) {
        unroll<each>([&](auto i) {
          if (is_there(own + int{i} * warp_size)) values[i] = row[Index{first + own} + i * warp_size];
        });
      };
      U keys[each] = {};
      load(&work.from.key<U>(start), keys);
      const bool has_digit = t.local.x < digits;
      const bool is_counted = has_digit && pass.counts != nullptr;
      const int in_row = is_counted ? pass.before_group(t.block.y, pass.groups)[t.local.x] : 0;
      if (is_counted)
        shifts(t.local.x) = start + pass.before_tile(t.block.y, t.block.x)[t.local.x] +
                            pass.before_group(t.block.y, t.block.x >> pass.group_bits)[t.local.x];
      store_run(&starts(t.warp(), t.lane() * 8), Array<std::uint16_t, 8>{});
      warp_barrier(t);

      // A key's digit, and above it how many keys of the warp with that digit come earlier. Those past the end stay
      // last.
      int marks[each] = {};
      const bool has_keys = is_there(t.warp() * each * warp_size);
      if (has_keys)
        unroll<each>([&](auto i) {
          const auto rank =
              static_cast<U>(work.order.rank_of(keys[i]) | (is_there(own + int{i} * warp_size) ? U{0} : ~U{0}));
          const auto digit = static_cast<int>(rank >> pass.shift & 255);
          const std::uint32_t same = lanes_alike(t, rank, pass.shift);
          const int earlier = starts(t.warp(), digit) + static_cast<int>(popcount(same & ((1U << t.lane()) - 1)));
          marks[i] = earlier * digits + digit;
          warp_barrier(t);
          if ((same & ~1U << t.lane()) == 0) starts(t.warp(), digit) = static_cast<std::uint16_t>(earlier + 1);
          warp_barrier(t);
        });
      int origins[each];
      unroll<each>([&](auto i) { origins[i] = first + own + int{i} * warp_size; });
      if (work.from.places != nullptr) load(static_cast<const int*>(work.from.places) + start, origins);
      t.barrier();

      Vec<int, 2> totals(0, in_row);
      if (has_digit) unroll<warps>([&](auto warp) { totals[0] += starts(warp, t.local.x); });
      totals = block_exclusive_scan(t, totals, Vec<int, 2>(0, 0));
      if (has_digit) {
        shifts(t.local.x) = is_counted ? shifts(t.local.x) + (totals[1] - totals[0]) : start;
        unroll<warps>([&](auto warp) {
          const int in_warp = starts(warp, t.local.x);
          starts(warp, t.local.x) = static_cast<std::uint16_t>(totals[0]);
          totals[0] += in_warp;
        });
      }
      t.barrier();
      if (has_keys)
        unroll<each>([&](auto i) {
          const int slot = starts(t.warp(), marks[i] & 255) + (marks[i] >> 8);
          sorted(slot) = keys[i], places(slot) = origins[i];
        });
      t.barrier();

      const auto store = [&](auto put_place) {
        unroll<each>([&](auto i) {
          const int slot = int{i} * threads + t.local.x;
          if (!is_there(slot)) return;
          const U key = sorted(slot);
          const Index at = shifts(pass.digit_of(work.order, key)) + t.local.x + i * threads;
          work.to.key<U>(at) = key, put_place(at, places(slot));
        });
      };
      if (work.to.places == nullptr) return store([](Index /*at*/, int /*place*/) {});
      if (work.to.places_are_wide)
        return store([&](Index at, int place) { static_cast<Index*>(work.to.places)[at] = place; });
      store([&](Index at, int place) { static_cast<int*>(work.to.places)[at] = place; });
    });
  }

 private:
  /// The lanes of the warp that have the same digit. Lane i finds those in which some bits spell i, for all to look up.
  TEGEL_FN static std::uint32_t lanes_alike(const Thread& t, U rank, int shift) {
    std::uint32_t spell[2] = {~0U, ~0U};
    unroll<8>([&](auto bit) {
      const auto flip = static_cast<std::uint32_t>((t.lane() >> bit % 5 & 1) - 1);
      spell[bit / 5] &= warp_ballot(t, (rank & U{1} << shift << int{bit}) != 0) ^ flip;
    });
    const auto digit = static_cast<int>(rank >> shift);
    return warp_shuffle(t, spell[0], digit & 31) & warp_shuffle(t, spell[1], digit >> 5 & 7);
  }
};

inline constexpr KernelTemplate move_row{"MoveRow", 1, 0, "tegel/ops/sorting/radix_kernels.hpp"};

/// On the CPU, a block takes a row through a whole pass.
template <class U>
struct MoveRow {
  static constexpr KernelId id = move_row(dtype_of<U>);
  static constexpr LaunchOptions options{0, 0, Target::cpu};

  TEGEL_FN void operator()(Block<1> blk, Sorting work, RadixPass pass) const {
    const Index start = blk.index.x * work.length;
    int next[RadixPass::digits + 1] = {};
    for (int i = 0; i < work.length; ++i) ++next[pass.digit_of(work.order, work.from.key<U>(start + i)) + 1];
    for (int digit = 1; digit < RadixPass::digits; ++digit) next[digit] += next[digit - 1];
    for (int i = 0; i < work.length; ++i) {
      const U key = work.from.key<U>(start + i);
      work.to.put(start + next[pass.digit_of(work.order, key)]++, key, work.from.place(start, i));
    }
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
