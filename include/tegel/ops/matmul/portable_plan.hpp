#pragma once

#include "tegel/ops/matmul/cpu_kernel.hpp"
#include "tegel/ops/matmul/portable_kernel.hpp"
#include "tegel/ops/matmul/request.hpp"
#include "tegel/ops/matmul/vector_kernel.hpp"

// Which of the kernels for any device takes a product, and in how many splits of k.
namespace TEGEL_NAMESPACE::ops::detail {

/// Splits need batch axes that one stride walks in c.
inline bool may_split(const CheckedProduct& p) {
  Batches<1> batches;
  for (int axis = 0; axis + 2 < p.c.rank(); ++axis) batches.add(p.c.extent(axis), {p.c.stride(axis)});
  batches.take_innermost();
  return batches.count() == 1;
}

/// Launches `blocks` for each batch and each split, whose k is a multiple of `tile[2]`. Scales, too, are left to the
/// launch that sums the splits.
inline void add_product(Plan& plan, const KernelId& kernel, const CheckedProduct& p, Grid grid, const Coord<3>& tile,
                        Index splits) {
  const Batches<3> batches = matmul_batches(p.a, p.b, p.c);
  const Index depth = round_up(max(ceil_div(p.a.extent(-1), splits), 1), tile[2]);
  splits = max(ceil_div(p.a.extent(-1), depth), 1);
  const Index stride = batches.count() > 1 ? batches.offsets(1)[2] : 0;
  Product product{batches, p.a.last_axes<2>(), p.b.last_axes<2>(), depth, p.results(batches.count(), stride)};
  const bool has_partials = splits > 1 || p.row_scales.data != nullptr;
  if (has_partials) add_partials(plan, product.results, splits, tile[0], tile[1]);
  grid.blocks = {grid.blocks.x, batches.count(), splits};
  plan.launch(kernel, grid, product);
  if (has_partials) add_sum_of_splits(plan, p.c.dtype, product.results);
}

inline void add_direct_matmul(Plan& plan, const CheckedProduct& p, bool tf32) {
  const auto tiles_of = [&](const int* tile) {
    return ceil_div(p.c.extent(-2), tile[0]) * ceil_div(p.c.extent(-1), tile[1]);
  };
  // Large tiles must give each compute unit one, or nearly, without being mostly empty.
  const Index large = p.c.size() / p.c.extent(-2) / p.c.extent(-1) * tiles_of(large_cpu_tile);
  const bool fills = 4 * large >= 3 * Index{plan.machine.compute_units} &&
                     2 * p.c.size() > large * large_cpu_tile[0] * large_cpu_tile[1];
  const int* const tile = fills ? large_cpu_tile : small_cpu_tile;
  add_product(plan, direct_matmul(p.a.dtype, p.c.dtype, tile[0], tile[1], tf32), p, Grid{.blocks = tiles_of(tile)},
              {1, 1, 1}, 1);
}

/// For a product with at most `most_vectors` rows.
inline void add_vector_matmul(Plan& plan, const CheckedProduct& p) {
  const Index n = p.c.extent(-1);
  const Index k = p.a.extent(-1);
  const bool along_k = n == 1 || (k > 1 && abs(p.b.stride(-2)) < abs(p.b.stride(-1)));
  int run = vector_run(p.a.element_bytes, along_k);
  const auto has_runs = [&](const AnyOperand& t, int axis) {
    bool fits = t.stride(axis) == 1 && t.extent(axis) % run == 0 && t.address() % (Index{run} * t.element_bytes) == 0;
    for (int other = -t.rank(); other < 0; ++other)
      fits &= other == axis || t.extent(other) == 1 || t.stride(other) % run == 0;
    return fits;
  };
  if (!has_runs(p.b, along_k ? -2 : -1) || (along_k && !has_runs(p.a, -1))) run = 1;
  const Index depth = ceil_div(k, along_k ? run : 1);
  const Index across = ceil_div(n, along_k ? 1 : run);
  const Index batches = p.c.size() / p.c.extent(-2) / n;
  // Threads share an output until there are enough of them, and then blocks do. Neighbours read whole cache lines.
  const Index wanted = Index{plan.machine.compute_units} * (along_k ? 768 : 1536);
  Index sharing = min(ceil_div(wanted, across * batches), ceil_div(depth, 4));
  // Across k, many splits take longer to add up than a few more rounds of loads.
  if (!along_k) sharing = min(sharing, max(depth / 32, ceil_div(wanted / 4, across * batches)));
  const int line = 128 / (run * p.a.element_bytes);
  const int least = along_k ? power_of_two_for(depth / 4, min(depth, 2), line)
                            : vector_threads / power_of_two_for(across, 1, vector_threads);
  const int sharers = power_of_two_for(sharing, least, along_k ? vector_threads : max(vector_threads / line, least));
  const int outputs = vector_threads / sharers;
  const Index splits = may_split(p) && sharing > 2 * Index{sharers} ? min(sharing / sharers, 512) : 1;
  const int count =
      p.c.extent(-2) == 1 && plan.machine.compiles_on_demand && p.c.dtype != Dtype::other ? 1 : most_vectors;
  const Grid grid{.blocks = ceil_div(across, outputs),
                  .threads = {along_k ? sharers : outputs, along_k ? outputs : sharers}};
  add_product(plan, vector_matmul(p.a.dtype, p.c.dtype, count, run > 1, along_k), p, grid, {1, Results::run, 16},
              splits);
}

/// Whether the kernel could fetch an operand in runs of 16 bytes.
inline bool lies_in_runs(const AlignedOperand& t, bool by_rows) {
  const int along = by_rows ? -1 : -2;
  const bool has_runs = t.padded_axis == along || t.extent(along) * t.element_bytes % 16 == 0;
  return t.size() == 0 || (has_runs && has_aligned_lines(t, by_rows, false));
}

inline void add_tiled_matmul(Plan& plan, CheckedProduct p, bool tf32) {
  const auto real = [](Index count) { return static_cast<double>(count); };
  const Machine& machine = plan.machine;
  const Index m = p.c.extent(-2);
  const Index n = p.c.extent(-1);
  const TilingFor kind = p.a.dtype != Dtype::f32 ? TilingFor::halves : (tf32 ? TilingFor::tf32 : TilingFor::floats);
  const bool splits_k = may_split(p);
  const bool is_on_demand = machine.compiles_on_demand && p.c.dtype != Dtype::other;
  const bool may_be_loose = kind == TilingFor::floats && is_on_demand;
  const bool a_has_runs = lies_in_runs(p.a, p.a_rows), b_has_runs = lies_in_runs(p.b, p.b_rows);
  // The nanoseconds that an operand adds to a step where it is fetched an element at a time.
  const auto singly = [&](const Tiling& tiling, Unaligned which) {
    const bool is_a = which == unaligned_a, along_k = is_a ? p.a_rows : !p.b_rows;
    if (!(tiling.transposes && along_k) && (!may_be_loose || (is_a ? a_has_runs : b_has_runs))) return 0.0;
    return (along_k ? 0.023 : 0.015) * (is_a ? tiling.rows : tiling.cols) * tiling.depth;
  };
  int best = 0;
  Index best_splits = 1;
  double least = 1e30;
  for (int number = 0; number < std::ssize(tilings); ++number) {
    const Tiling& tiling = tilings[number];
    const int padded_depth = tiling.depth + (kind == TilingFor::halves ? 0 : 4);
    if (tiling.kind != kind || (!tiling.is_listed && !is_on_demand) ||
        (tiling.rows + tiling.cols) * padded_depth * tiling.stages * p.a.element_bytes > machine.shared_bytes)
      continue;
    const Index tiles = p.c.size() / m / n * ceil_div(m, tiling.rows) * ceil_div(n, tiling.cols);
    const Index steps = ceil_div(p.a.extent(-1), tiling.depth);
    const double step = tiling.nanoseconds + singly(tiling, unaligned_a) + singly(tiling, unaligned_b);
    for (int each = 0; each <= (splits_k ? 2 * tiling.min_blocks : 0); each += each < 4 ? 1 : each / 4 * 2) {
      const Index splits = clamp(Index{machine.compute_units} * each / tiles, 1, max(steps, 1));
      const Index load = round_up(ceil_div(tiles * splits, machine.compute_units), tiling.together);
      // However few its blocks are, a wave waits for its loads. A block starts and ends in the time of 40 values of k.
      const double rate = step * (real(load) + real(round_up(load, tiling.min_blocks)) / 4);
      const double time =
          rate * (real(ceil_div(steps, splits)) + 40.0 / tiling.depth) + summing_time(splits, p.c.size());
      if (time < least) best = number, best_splits = splits, least = time;
    }
  }
  const Index fewest_splits = ceil_div(p.a.extent(-1), 1 << 30);
  if (fewest_splits > 1 && !splits_k)
    refuse<LimitError>("matmul: k is ", p.a.extent(-1), ", but with these batch axes at most 2^30 is allowed");
  const Tiling& tiling = tilings[best];
  const bool stages_sums = may_be_loose && p.c.stride(-1) == 1 &&
                           tiling.rows * (tiling.cols + 8) * 4 * tiling.min_blocks <= machine.shared_bytes;
  int loose = stages_sums ? unaligned_c : 0;
  const double shares[] = {singly(tiling, unaligned_a), singly(tiling, unaligned_b)};
  const auto prepare = [&](AlignedOperand& t, bool& by_rows, bool has_runs, Unaligned which) {
    const bool is_transposed = tiling.transposes && by_rows == (which == unaligned_a);
    // Fetching single elements competes with a copy, which can also do the transposing.
    const bool copy_pays = least * shares[which == unaligned_b] / tiling.nanoseconds > 2200 + real(t.size()) / 350;
    if (is_transposed && is_on_demand && copy_pays) {
      t = repacked(plan, t, t.dtype, by_rows = !by_rows);
    } else if (has_runs) {
      // Even a run that is not read needs an aligned address.
      Dims strides = t.strides();
      for (int axis = 0; axis < t.rank(); ++axis) strides[axis] *= t.size() > 0 && t.extent(axis) > 1 ? 1 : 0;
      t = {{AnyLayout(t.shape(), strides), t.size() > 0 ? t.data : nullptr, t.dtype}};
    } else if (t.stride(by_rows ? -1 : -2) != 1 || (!is_transposed && (!may_be_loose || copy_pays))) {
      t = repacked(plan, t, t.dtype, by_rows);
    } else if (!is_transposed) {
      loose |= which;
    }
  };
  prepare(p.a, p.a_rows, a_has_runs, unaligned_a);
  prepare(p.b, p.b_rows, b_has_runs, unaligned_b);
  const Grid grid{.blocks = ceil_div(m, tiling.rows) * ceil_div(n, tiling.cols)};
  add_product(plan, tiled_matmul(p.a.dtype, p.c.dtype, best, p.a_rows, p.b_rows, loose), p, grid,
              {tiling.rows, tiling.cols, tiling.depth}, max(best_splits, fewest_splits));
}

}  // namespace TEGEL_NAMESPACE::ops::detail
