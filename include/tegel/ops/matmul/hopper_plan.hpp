#pragma once

#include "tegel/ops/matmul/aligned_operand.hpp"
#include "tegel/ops/matmul/hopper_kernel.hpp"

// Which of Hopper's kernels takes a product, and in how many splits of k.
namespace TEGEL_NAMESPACE::ops::detail {

/// The batch axes of c, with the strides of a, b and c along them. Refuses shapes that do not multiply.
inline Batches<3> matmul_batches(const AnyLayout& a, const AnyLayout& b, const AnyLayout& c) {
  const auto refuse_shapes = [&](const char* reason) {
    refuse("matmul: a has shape ", a.shape(), ", b ", b.shape(), " and c ", c.shape(), ", but ", reason);
  };
  if (a.rank() < 2 || b.rank() < 2 || c.rank() < 2) refuse_shapes("each needs at least two axes");
  if (a.extent(-1) != b.extent(-2) || a.extent(-2) != c.extent(-2) || b.extent(-1) != c.extent(-1)) {
    refuse_shapes("they must end in (m, k), (k, n) and (m, n)");
  }
  if (a.rank() > c.rank() || b.rank() > c.rank()) refuse_shapes("c needs every batch axis of a and b");
  Batches<3> batches;
  for (int axis = -c.rank(); axis < -2; ++axis) {
    const auto stride_in = [&](const AnyLayout& operand) -> Index {
      if (axis < -operand.rank() || operand.extent(axis) == 1) return 0;
      if (operand.extent(axis) != c.extent(axis)) refuse_shapes("each batch axis of a and b must be c's, or 1");
      return operand.stride(axis);
    };
    batches.add(c.extent(axis), {stride_in(a), stride_in(b), c.stride(axis)});
  }
  return batches;
}

/// Whether an operand has elements, and extents that TMA's coordinates reach, even a few tiles past the edge.
inline bool within_tma_range(const AnyLayout& layout) {
  bool within = layout.size() > 0;
  for (int axis = 0; axis < layout.rank(); ++axis) within &= layout.extent(axis) <= 1 << 30;
  return within;
}

/// Whether Hopper's kernel should take a product with elements. One launch walks the batch axes that merge with the
/// innermost, and counts its tiles in an int. The portable kernel walks any batch axes at once, and so is the quicker
/// one for halves that would need many small launches, and for anything that would need thousands.
inline bool suits_warpgroups(Index compute_units, const AnyLayout& a, const AnyLayout& b, const AnyLayout& c,
                             bool are_halves) {
  if (!within_tma_range(a) || !within_tma_range(b)) return false;
  Batches<3> launches = matmul_batches(a, b, c);
  const Index count = launches.take_innermost().first;
  const auto tiles = [&](Index side) { return count * ceil_div(c.extent(-2), side) * ceil_div(c.extent(-1), side); };
  return tiles(16) <= 1 << 30 && (launches.count() <= (are_halves ? 1 : 4096) || tiles(128) >= compute_units);
}

/// An operand with its last two axes swapped.
inline AnyOperand mirror_of(const AnyOperand& t) {
  Dims shape = t.shape();
  Dims strides = t.strides();
  std::swap(shape[t.rank() - 2], shape[t.rank() - 1]);
  std::swap(strides[t.rank() - 2], strides[t.rank() - 1]);
  return t.viewed(shape, strides);
}

struct WarpgroupProduct {
  AlignedOperand a;
  AlignedOperand b;
  AnyOperand c;
  bool a_rows;
  bool b_rows;
  bool is_mirrored = false;

  WarpgroupProduct mirrored() const {
    return {{mirror_of(b), 0, b.plane_stride}, {mirror_of(a), 0, a.plane_stride}, mirror_of(c), !b_rows, !a_rows, true};
  }
};

/// (plane, batch, line, along the line), for `count` batches from `offset` on.
inline AnyOperand for_tma(const AlignedOperand& t, bool by_rows, Index offset, Index count, Index batch_stride) {
  const int line = by_rows ? -2 : -1;
  return t.viewed(Dims(t.plane_stride > 0 ? 3 : 1, batch_stride > 0 ? count : 1, t.extent(line), t.extent(-3 - line)),
                  Dims(t.plane_stride, batch_stride, t.stride(line), 1), offset);
}

inline Index tile_count(const WarpgroupTiling& tiling, const AnyLayout& c) {
  return round_up(ceil_div(c.extent(-2), tiling.rows), tiling.multicast) * ceil_div(c.extent(-1), tiling.cols);
}

/// k is cut into `splits`, no more than it has steps. Blocks that multicast b take it whole.
inline void add_warpgroup_matmul(Plan& plan, const WarpgroupProduct& p, WarpgroupTiles which, Index splits) {
  const WarpgroupTiling& tiling = warpgroup_tilings[which];
  Batches<3> outer = matmul_batches(p.a, p.b, p.c);
  const auto [count, strides] = outer.take_innermost();
  const Index m = p.c.extent(-2);
  const Index n = p.c.extent(-1);
  const Index pitch = round_up(n, Results::run);
  const Index matrices = splits > 1 ? splits * count : 0;
  const Untyped<3> partials{
      plan.scratch(matrices * m * pitch, sizeof(float)), {matrices, m, pitch}, {m * pitch, pitch, 1}};
  const Grid grid = persistent_grid(plan.machine, count * tile_count(tiling, p.c) * splits, tiling.multicast);

  for (Index number = 0; number < outer.count(); ++number) {
    const Coord<3> at = outer.offsets(number);
    const AnyOperand target = p.c.viewed(Dims(count, m, n), Dims(strides[2], p.c.stride(-2), p.c.stride(-1)), at[2]);
    const Results results{target.last_axes<3>(), partials, static_cast<int>(splits), p.is_mirrored, number * count};
    const bool is_staged = splits == 1 && tma_can_store(target);
    plan.launch(warpgroup_matmul(p.a.dtype, p.c.dtype, which, p.a_rows, p.b_rows), grid,
                for_tma(p.a, p.a_rows, at[0], count, strides[0]), for_tma(p.b, p.b_rows, at[1], count, strides[1]),
                is_staged ? target : target.viewed(Dims(0, 0, 0), Dims(0, 0, 1)), results);
    if (splits > 1) plan.launch(sum_splits(p.c.dtype), Grid::over(count, m, ceil_div(n, Results::run)), results);
  }
}

struct SplitK {
  Index splits;
  double nanoseconds;
};

/// Whether to split k so that more blocks work, and roughly how long a launch then takes. The constants are an H200's:
/// memory gives 4000 bytes a nanosecond, and a tile's start and end cost two steps.
inline SplitK best_split(Index units, const WarpgroupProduct& p, const WarpgroupTiling& tiling) {
  const auto real = [](Index count) { return static_cast<double>(count); };
  Batches<3> launches = matmul_batches(p.a, p.b, p.c);
  const Index tiles = launches.take_innermost().first * tile_count(tiling, p.c);
  const Index bytes = p.a.element_bytes;
  const Index steps = ceil_div(p.a.extent(-1) * bytes, 128);
  const Index terms = p.a.plane_stride > 0 ? split_terms : 1;
  const double reading = real((p.a.size() + p.b.size()) * bytes / launches.count()) / 4000;
  // Rows of a tile that straddle cache lines make L2 the limit.
  const auto straddles = [&](const AnyLayout& t) { return max(t.stride(-2), t.stride(-1)) * bytes % 128 != 0; };
  const Index through_l2 = (tiling.rows + tiling.cols / tiling.multicast) * 19 / 8;
  const Index step = max(tiling.nanoseconds, straddles(p.a) || straddles(p.b) ? through_l2 : 0);
  const auto with = [&](Index splits) {
    const double busy = real(ceil_div(tiles * splits, units) * (ceil_div(steps, splits) * terms + 2) * step);
    const double summing = splits > 1 ? 2500 + real(splits * p.c.size() / launches.count()) / 320 : 0;
    return SplitK{splits, max(busy, reading) + summing + busy / 100};  // the last breaks ties
  };
  const SplitK unsplit = with(1);
  const SplitK split = with(tiling.multicast > 1 ? 1 : clamp(units / tiles, 1, steps));
  return split.nanoseconds < unsplit.nanoseconds ? split : unsplit;
}

/// Takes the quickest of the tilings from `first` to `last`.
inline void add_quickest(Plan& plan, const WarpgroupProduct& p, WarpgroupTiles first, WarpgroupTiles last) {
  int best = first;
  SplitK best_time{};
  for (int number = first; number <= last; ++number) {
    const SplitK time = best_split(plan.machine.compute_units, p, warpgroup_tilings[number]);
    if (number == first || time.nanoseconds < best_time.nanoseconds) best = number, best_time = time;
  }
  add_warpgroup_matmul(plan, p, static_cast<WarpgroupTiles>(best), best_time.splits);
}

/// For operands with elements. Floats are split.
inline WarpgroupProduct warpgroup_product(Plan& plan, const AnyOperand& a, const AnyOperand& b, const AnyOperand& c,
                                          bool a_rows, bool b_rows) {
  const auto prepared = [&](const AnyOperand& given, bool by_rows) {
    return given.dtype == Dtype::f32 ? repacked(plan, given, Dtype::bf16, by_rows, 3)
                                     : aligned(plan, given, by_rows, true);
  };
  return {prepared(a, a_rows), prepared(b, b_rows), c, a_rows, b_rows};
}

inline void add_warpgroup_matmul(Plan& plan, const WarpgroupProduct& p) {
  const bool folds = p.a.plane_stride > 0 || p.a.element_bytes == 1;
  const WarpgroupTiles thinnest = folds ? thin_folding : thin;
  // Tensor cores take 64 rows at once, and TMA is slow to make up rows of zeros. So a few rows become columns.
  if (p.c.element_bytes > 1 && p.c.extent(-2) <= warpgroup_tilings[thinnest].cols) {
    return add_quickest(plan, p.mirrored(), thinnest, thinnest);
  }
  add_quickest(plan, p, folds ? paired_folding : wide, folds ? folding : low);
}

}  // namespace TEGEL_NAMESPACE::ops::detail
