#pragma once

#include "tegel/ops/matmul/hopper_kernel.hpp"
#include "tegel/ops/segments/segments.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr KernelTemplate warpgroup_grouped{"WarpgroupGrouped", 1, 2,
                                                  "tegel/ops/matmul/grouped_hopper_kernel.hpp"};

/// `GroupedProduct` on the stages of Hopper's matmul kernel under tiling `Number`, with blocks that go from tile to
/// tile.
template <class T, int Number, bool ByColumns>
struct WarpgroupGrouped {
  static constexpr KernelId id = warpgroup_grouped(dtype_of<T>, Number, ByColumns);
  using Plain = WarpgroupMatmul<T, T, Number, true, !ByColumns, static_cast<int>(Summing::plain)>;
  static constexpr LaunchOptions options = Plain::options;
  static constexpr int rows = Plain::rows, cols = Plain::cols, depth = Plain::depth, staged_cols = Plain::staged_cols;
  using ATile = typename Plain::ATile;
  using BTile = typename Plain::BTile;
  using Whole = Block<128 * (1 + Plain::consumers)>;

  /// Calls f(group, row, end of the group's rows, col) for the block's tiles. Those of a group run together.
  template <class F>
  TEGEL_FN static void for_my_tiles(const Whole& blk, const Segments& groups, const Divisor& across, F f) {
    for (auto number = static_cast<unsigned>(blk.index.x);; number += static_cast<unsigned>(blk.grid_size.x)) {
      const auto group = static_cast<int>(groups.locate(across.quotient(number))[0]);
      const Segment mine = groups[group];
      const unsigned down = (mine.count + rows - 1) / rows, local = number - mine.first_tile * across.value;
      if (local >= down * across.value) return;
      const auto at = banded_tile(local, down, across.value, 16U);
      f(group, mine.first + static_cast<int>(at[0]) * rows, mine.first + mine.count, static_cast<int>(at[1]) * cols);
    }
  }

  TEGEL_FN void operator()(Whole blk, const Segments& groups, const Divisor& across, int steps,
                           const Untyped<3>& results, TmaSource<ATile> a, TmaSource<BTile, 3> b,
                           TmaTarget<SharedTile<T, 64, staged_cols>> c, SharedTile<T, rows, staged_cols> staging,
                           Pipeline<Plain::stages, ATile, BTile> pipeline) const {
    const auto produce = [&](Solo me) {
      auto ring = pipeline.producer(me);
      for_my_tiles(blk, groups, across, [&](int group, int row, int /*end*/, int col) {
        TEGEL_NO_UNROLL
        for (int k = 0; group + 1 < groups.count && k < steps * depth; k += depth)
          ring.load(a.window({row, k}), b.window({group, ByColumns ? col : k, ByColumns ? k : col}));
      });
    };

    const auto consume = [&](Warpgroup wg) {
      auto ring = pipeline.mma_consumer(wg);
      const auto mine = tile<64, staged_cols>(staging, wg.number, 0);
      for_my_tiles(blk, groups, across, [&](int group, int first, int end, int col) {
        typename Plain::Sums sums{};
        if (group + 1 < groups.count) Plain::multiply(wg, ring, steps, sums);
        const int row = first + 64 * wg.number;
        if (row >= end) return;
        if (row + 64 <= end) return store_async(wg, sums, c.window({row, col}), mine);
        wait_stores(wg);
        store_by_threads(wg, sums, mine, Results{{results.data, {1, end, results.shape[2]}, results.strides}}, 0, row,
                         col);
      });
      wait_stores(wg);
    };

    start_pipelines(blk, Plain::consumers * Warpgroup::threads, pipeline);
    by_roles(blk, solo<40>(produce), warpgroups<Plain::consumers, 232>(consume));
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
