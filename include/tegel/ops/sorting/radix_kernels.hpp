#pragma once

#include "tegel/kernel/atomic.hpp"
#include "tegel/kernel/block_collectives.hpp"
#include "tegel/kernel/warp.hpp"
#include "tegel/numeric/integer_math.hpp"
#include "tegel/ops/sorting/keys.hpp"

// A stable sort by one byte of the rank at a time, from the lowest. On a GPU a pass counts each tile's digits, adds the
// counts up, and moves the keys; x counts tiles, and y rows.
namespace TEGEL_NAMESPACE::ops::detail {

struct RadixPass {
  static constexpr int digits = 256;
  static constexpr int each = 16;
  static constexpr int tile = digits * each;

  int shift;
  /// For each row and digit: a count for each tile, and then their total.
  int* counts;
  Index tiles;

  TEGEL_FN int* counts_of(Index row, Index digit) const { return counts + (row * digits + digit) * (tiles + 1); }

  template <class U>
  TEGEL_FN int digit_of(const KeyOrder& order, U key) const {
    return static_cast<int>(order.rank_of(key) >> shift & 255);
  }
};

inline constexpr KernelTemplate count_digits{"CountDigits", 1, 0, "tegel/ops/sorting/radix_kernels.hpp"};

template <class U>
struct CountDigits {
  static constexpr KernelId id = count_digits(dtype_of<U>);
  static constexpr LaunchOptions options{RadixPass::digits, 0, Target::gpu};

  TEGEL_FN void operator()(Thread t, const Sorting& work, const RadixPass& pass,
                           Shared<int, RadixPass::digits> counts) const {
    const Index first = t.block.x * RadixPass::tile + t.local.x;
    const auto is_there = [&](int i) { return first + Index{i} * RadixPass::digits < work.length; };
    U keys[RadixPass::each] = {};
    unroll<RadixPass::each>([&](auto i) {
      if (is_there(i)) keys[i] = work.from.key<U>(t.block.y * work.length + first + i * RadixPass::digits);
    });
    counts(t.local.x) = 0;
    t.barrier();
    unroll<RadixPass::each>([&](auto i) {
      if (is_there(i)) atomic_add(counts(pass.digit_of(work.order, keys[i])), 1);
    });
    t.barrier();
    pass.counts_of(t.block.y, t.local.x)[t.block.x] = counts(t.local.x);
  }
};

inline constexpr KernelTemplate add_counts{"AddCounts", 0, 0, "tegel/ops/sorting/radix_kernels.hpp"};

/// Turns each count into the total of those before it. x counts digits.
struct AddCounts {
  static constexpr KernelId id = add_counts();
  static constexpr LaunchOptions options{1024, 0, Target::gpu};

  TEGEL_FN void operator()(Thread t, const RadixPass& pass) const {
    int* const counts = pass.counts_of(t.block.y, t.block.x);
    int total = 0;
    for (Index i = t.local.x; i < round_up(pass.tiles + 1, t.block_size.x); i += t.block_size.x) {
      const int count = i < pass.tiles ? counts[i] : 0;
      const int before = total + block_exclusive_scan(t, count, 0);
      if (i <= pass.tiles) counts[i] = before;
      total = block_broadcast(t, before + count, t.block_size.x - 1);
    }
  }
};

inline constexpr KernelTemplate move_keys{"MoveKeys", 1, 0, "tegel/ops/sorting/radix_kernels.hpp"};

/// A block sorts its tile in shared memory, so that keys with one digit leave it as neighbours.
template <class U>
struct MoveKeys {
  static constexpr KernelId id = move_keys(dtype_of<U>);
  static constexpr LaunchOptions options{RadixPass::digits, 3, Target::gpu};
  static constexpr int digits = RadixPass::digits;
  static constexpr int each = RadixPass::each;
  static constexpr int warps = digits / warp_size;

  TEGEL_FN void operator()(Thread t, const Sorting& work, const RadixPass& pass, Shared<int, warps, digits> starts,
                           Shared<int, digits> shifts, Shared<U, RadixPass::tile> sorted,
                           Shared<int, RadixPass::tile> places) const {
    const Index start = t.block.y * work.length;
    const auto first = static_cast<int>(t.block.x * RadixPass::tile);
    const int count = tegel::min(work.length - first, RadixPass::tile);
    const auto number = [&](int i) { return (t.warp() * each + i) * warp_size + t.lane(); };
    U keys[each] = {};
    unroll<each>([&](auto i) {
      if (number(i) < count) keys[i] = work.from.key<U>(start + first + number(i));
    });
    const int* const counts = pass.counts_of(t.block.y, t.local.x);
    const int in_earlier_tiles = counts[t.block.x];
    const int in_row = counts[pass.tiles];
    unroll<warps>([&](auto i) { starts(t.warp(), i * warp_size + t.lane()) = 0; });
    warp_barrier(t);

    // How many keys of the warp with the same digit come earlier. Those past the end stay last.
    const auto digit_at = [&](int i) { return number(i) < count ? pass.digit_of(work.order, keys[i]) : digits - 1; };
    int earlier[each];
    unroll<each>([&](auto i) {
      const int digit = digit_at(i);
      std::uint32_t same = ~0U;
      unroll<8>([&](auto bit) {
        const bool is_set = (digit >> bit & 1) != 0;
        same &= warp_ballot(t, is_set) ^ (is_set ? 0U : ~0U);
      });
      const auto below = static_cast<int>(popcount(same & ((1U << t.lane()) - 1)));
      earlier[i] = starts(t.warp(), digit) + below;
      warp_barrier(t);
      if (below == 0) starts(t.warp(), digit) = earlier[i] + static_cast<int>(popcount(same));
      warp_barrier(t);
    });
    t.barrier();

    int in_tile = 0;
    unroll<warps>([&](auto warp) { in_tile += starts(warp, t.local.x); });
    int next = block_exclusive_scan(t, in_tile, 0);
    shifts(t.local.x) = block_exclusive_scan(t, in_row, 0) + in_earlier_tiles - next;
    unroll<warps>([&](auto warp) {
      const int own = starts(warp, t.local.x);
      starts(warp, t.local.x) = next;
      next += own;
    });
    t.barrier();
    unroll<each>([&](auto i) {
      if (number(i) >= count) return;
      const int slot = starts(t.warp(), digit_at(i)) + earlier[i];
      sorted(slot) = keys[i];
      places(slot) = work.from.place(start, first + number(i));
    });
    t.barrier();
    for (int slot = t.local.x; slot < count; slot += digits)
      work.to.put(start + (shifts(pass.digit_of(work.order, sorted(slot))) + slot), sorted(slot), places(slot));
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
