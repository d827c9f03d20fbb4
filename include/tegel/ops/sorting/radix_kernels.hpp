#pragma once

#include "tegel/kernel/atomic.hpp"
#include "tegel/kernel/block_collectives.hpp"
#include "tegel/kernel/warp.hpp"
#include "tegel/numeric/integer_math.hpp"
#include "tegel/ops/sorting/keys.hpp"

// A stable sort by one byte of the rank at a time, from the lowest. On a GPU a pass counts each tile's digits, adds the
// counts up, and moves the keys; x counts tiles, and y rows.
namespace TEGEL_NAMESPACE::ops::detail {

#ifndef TEGEL_EACH
#define TEGEL_EACH 16
#endif
#ifndef TEGEL_MINB
#define TEGEL_MINB 3
#endif
struct RadixPass {
  static constexpr int digits = 256;
  static constexpr int each = TEGEL_EACH;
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
    const int first = static_cast<int>(t.block.x * RadixPass::tile) + t.local.x;
    const auto is_there = [&](int i) { return i * RadixPass::digits < work.length - first; };
    const Index start = t.block.y * work.length + first;
    U keys[RadixPass::each] = {};
    unroll<RadixPass::each>([&](auto i) {
      if (is_there(i)) keys[i] = (&work.from.key<U>(start))[i * RadixPass::digits];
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
  static constexpr LaunchOptions options{RadixPass::digits, TEGEL_MINB, Target::gpu};
  static constexpr int digits = RadixPass::digits;
  static constexpr int each = RadixPass::each;
  static constexpr int warps = digits / warp_size;

  TEGEL_FN void operator()(Thread t, const Sorting& work, const RadixPass& pass, Shared<int, warps, digits> starts,
                           Shared<int, digits> shifts, Shared<U, RadixPass::tile> sorted,
                           Shared<int, RadixPass::tile> places) const {
    const Index start = t.block.y * work.length;
    const int first = static_cast<int>(t.block.x * RadixPass::tile) + t.warp() * each * warp_size + t.lane();
    const auto is_there = [&](int i) { return i * warp_size < work.length - first; };
    const auto load = [&](const auto* from, auto& values) {
      unroll<each>([&](auto i) {
        if (is_there(i)) values[i] = from[i * warp_size];
      });
    };
    U keys[each] = {};
    load(&work.from.key<U>(start + first), keys);
    const int* const counts = pass.counts_of(t.block.y, t.local.x);
    const int in_earlier_tiles = counts[t.block.x];
    const int in_row = counts[pass.tiles];
    unroll<warps>([&](auto i) { starts(t.warp(), i * warp_size + t.lane()) = 0; });
    warp_barrier(t);

    // A key's digit, and above it how many keys of the warp with that digit come earlier. Those past the end stay last.
    int marks[each];
    unroll<each>([&](auto i) {
      const auto rank = static_cast<U>(work.order.rank_of(keys[i]) | (is_there(i) ? U{0} : ~U{0}));
      const auto digit = static_cast<int>(rank >> pass.shift & 255);
#ifdef TEGEL_MATCH
      const std::uint32_t same = tegel::detail::arch::match(unsigned(digit));
#else
      const std::uint32_t same = lanes_alike(t, rank, pass.shift);
#endif
      const int earlier = starts(t.warp(), digit) + static_cast<int>(popcount(same & ((1U << t.lane()) - 1)));
      marks[i] = earlier * digits + digit;
      warp_barrier(t);
      if (same >> t.lane() == 1) starts(t.warp(), digit) = earlier + 1;
      warp_barrier(t);
    });
    int origins[each];
    unroll<each>([&](auto i) { origins[i] = first + int{i} * warp_size; });
    if (work.from.places != nullptr) load(static_cast<const int*>(work.from.places) + start + first, origins);
    t.barrier();

    Vec<int, 2> totals(0, in_row);
    unroll<warps>([&](auto warp) { totals[0] += starts(warp, t.local.x); });
    totals = block_exclusive_scan(t, totals, Vec<int, 2>(0, 0));
    shifts(t.local.x) = totals[1] + in_earlier_tiles - totals[0];
    unroll<warps>([&](auto warp) {
      const int in_warp = starts(warp, t.local.x);
      starts(warp, t.local.x) = totals[0];
      totals[0] += in_warp;
    });
    t.barrier();
    unroll<each>([&](auto i) {
      const int slot = starts(t.warp(), marks[i] & 255) + (marks[i] >> 8);
      sorted(slot) = keys[i], places(slot) = origins[i];
    });
    t.barrier();

    const int count = work.length - static_cast<int>(t.block.x * RadixPass::tile);
    unroll<each>([&](auto i) {
      const int slot = int{i} * digits + t.local.x;
      keys[i] = sorted(slot), origins[i] = places(slot);
      marks[i] = shifts(pass.digit_of(work.order, keys[i])) + slot;
    });
    const auto store = [&](auto* row, const auto& values) {
      unroll<each>([&](auto i) {
        if (int{i} * digits < count - t.local.x) row[static_cast<unsigned>(marks[i])] = values[i];
      });
    };
    store(&work.to.key<U>(start), keys);
    if (work.to.places == nullptr) return;
    if (work.to.places_are_wide) return store(static_cast<Index*>(work.to.places) + start, origins);
    store(static_cast<int*>(work.to.places) + start, origins);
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
