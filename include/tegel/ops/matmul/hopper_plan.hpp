#pragma once

#include "tegel/kernel/mma/mma.hpp"
#include "tegel/ops/matmul/cluster_kernel.hpp"
#include "tegel/ops/matmul/matmul.hpp"
#include "tegel/ops/matmul/request.hpp"
#include "tegel/plan/cost.hpp"

// Which of Hopper's kernels takes a product, and in how many splits of k.
namespace TEGEL_NAMESPACE::ops::detail {

/// Whether an operand has elements, and extents that TMA's coordinates reach, even a few tiles past the edge.
inline bool within_tma_range(const AnyLayout& layout) {
  bool within = layout.size() > 0;
  for (int axis = 0; axis < layout.rank(); ++axis) within &= layout.extent(axis) <= 1 << 30;
  return within;
}

/// Whether Hopper's kernel can take a product with elements. One launch walks the batch axes that merge with the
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

/// How a tile's sums get to c: by TMA, or by threads whose neighbours go down c's columns or along its rows. Where
/// TMA takes the transpose of c, tilings that are made for it go `down_by_tma`, and the others `down`.
enum class Storing { by_tma, down_by_tma, down, along };

/// What the time of one launch depends on.
struct LaunchSize {
  Index batches, m, n;
  /// Of 128 bytes of k, and how many times each is taken.
  Index steps, terms;
  Index operand_bytes;
  int result_bytes;
  Storing storing;
  /// Whether the rows of a tile straddle cache lines.
  bool straddles = false;
  bool a_rows = true, b_rows = false;
  Summing summing = Summing::plain;
  /// Whether a stage may hold several steps. A convolution's taps rule that out.
  bool joins_steps = false;
};

struct WarpgroupChoice {
  int tiling = -1;
  Index splits = 1;
  /// Whether a cluster has the splits of a tile. If not, a second launch sums them.
  bool in_cluster = false;
  double nanoseconds = 1e30;
};

inline Index tile_count(const WarpgroupTiling& tiling, Index m, Index n) {
  return round_up(ceil_div(m, tiling.rows), tiling.multicast) * ceil_div(n, tiling.cols);
}

/// Whether a tiling's kernel has the registers and the shared memory for these sums and results, and is worth trying.
inline bool suits(const WarpgroupTiling& tiling, const LaunchSize& size) {
  const bool is_plain = size.summing == Summing::plain;
  if (tiling.stores_down && (size.storing != Storing::down_by_tma || !is_plain)) return false;
  if (tiling.steps > 1 && (!size.joins_steps || size.summing == Summing::scaled || size.terms > 1)) return false;
  // Low tiles gain by multicast only where they are all that needs their columns of b.
  if (tiling.multicast > 1 && tiling.rows == 64 && size.m > 256) return false;
  const bool is_tight = tiling.rows > 128 || tiling.resident > 1;
  if ((is_tight || tiling.steps > 1) && size.result_bytes != 2 && size.result_bytes != 4) return false;
  return !is_tight || is_plain || tiling.steps > 1;
}

/// The nanoseconds that one step adds to a multiprocessor that has so many `blocks` at once. It is bound by the tensor
/// cores, by the way from L2, by handing a stage over, and by the latency of as many loads as the stages hold. These
/// constants, and those below, are fitted to an H200's times for 450 shapes under each tiling.
inline double step_time(const WarpgroupTiling& tiling, const LaunchSize& size, int blocks) {
  const bool is_scaled = size.summing == Summing::scaled, is_plain = size.summing == Summing::plain;
  // Across k, lines that do not fill the widest swizzle are slower. Larger tiles and multicast save power.
  const double factor = (is_plain ? 1 : (is_scaled ? 1.31 : 1.13)) * (size.b_rows && tiling.cols % 64 != 0 ? 1.17 : 1) *
                        (tiling.multicast > 1 ? 0.985 : 1);
  const double multiplying = factor * (tiling.rows * tiling.cols / 60.0 + 0.23 * (tiling.rows + tiling.cols));
  // TMA takes its time by the line. Across k, a step has one for each value of k, however short they are.
  const auto lines_of = [](Index width, bool along_k) { return static_cast<double>(along_k ? width : max(width, 64)); };
  const double lines = lines_of(min(size.m, tiling.rows), size.a_rows) +
                       lines_of(min(size.n, tiling.cols), !size.b_rows) * (tiling.multicast > 1 ? 0.9 : 1);
  const double each = 1.0 / (tiling.steps * blocks);
  const int stages = tiling.stages_beside(min(2 * tiling.cols, 256 / tiling.resident));
  // Several columns of tall and narrow tiles are slower than the same tiles on their sides.
  const bool is_narrow = tiling.rows > tiling.cols && tiling.cols <= 64 && size.n > 4 * Index{tiling.cols};
  return overlapped<8>(multiplying, lines * (size.straddles ? 1.45 : (is_narrow ? 1.3 : 1.09)),
                       each * (is_plain ? 171 : (is_scaled ? 464 : 272)), each * 983 / (stages - 1));
}

/// The nanoseconds that one block takes to store a tile.
inline double storing_time(const WarpgroupTiling& tiling, Storing storing) {
  const double area = tiling.rows * tiling.cols;
  if (storing == Storing::by_tma || tiling.stores_down) return 256 + area / 30;
  return 419 + area / (storing == Storing::along ? 7.6 : 10.5);
}

/// The quickest of the tilings that `allows(number)`, and of some splits of k.
template <class Allows>
WarpgroupChoice quickest_tiling(Index units, const LaunchSize& size, Allows allows) {
  const auto real = [](Index count) { return static_cast<double>(count); };
  const Index results = size.batches * size.m * size.n;
  const double moving = (real(size.operand_bytes) + 0.62 * real(results * size.result_bytes)) / 4310;
  WarpgroupChoice best;
  for (int number = 0; number < std::ssize(warpgroup_tilings); ++number) {
    const WarpgroupTiling& tiling = warpgroup_tilings[number];
    if (!suits(tiling, size) || !allows(number)) continue;
    const Index tiles = size.batches * tile_count(tiling, size.m, size.n);
    const Index stages = ceil_div(size.steps, tiling.steps);
    const double area = tiling.rows * tiling.cols;
    double step = 0;
    int together = 0;
    const auto consider = [&](Index splits, bool in_cluster, double ending, double added) {
      const Index load = ceil_div(tiles * splits, units);
      if (const auto blocks = static_cast<int>(min(load, tiling.resident)); blocks != together)
        step = step_time(tiling, size, together = blocks);
      const double each =
          real(ceil_div(stages, splits) * tiling.steps * size.terms) * step + ending / (0.54 + 0.46 * together);
      // Multiprocessors that idle leave power and bandwidth to the others.
      const double busy = each * (0.8 * real(load) + 0.2 * real(tiles * splits) / real(units));
      added += tiling.multicast > 1 ? 650 : 0;
      if (max(busy, moving) + added >= best.nanoseconds) return;
      const double time = overlapped<4>(busy, moving) + added;
      if (time < best.nanoseconds) best = {number, splits, in_cluster, time};
    };
    consider(1, false, storing_time(tiling, size.storing), 0);
    // Only a deep k repays more than one wave of splits.
    const Index most_waves = tiling.stores_down ? 0 : (size.steps >= 128 ? 5 : tiling.resident);
    for (Index waves = 1; waves <= most_waves && 2 * tiles <= most_waves * units; ++waves) {
      const Index splits = min(waves * units / tiles, stages);
      if (splits > 1) consider(splits, false, 256 + area / 13, summing_time(splits, results));
    }
    // All clusters must run at once. Each lies within one of eight groups of multiprocessors, and so some stay empty.
    for (Index splits = 2; tiling.steps > 1 && tiling.multicast == 1 && splits <= min(stages, most_cluster_splits) &&
                           tiles * splits <= tiling.resident * (splits > 2 ? units - 8 * (splits - 1) : units);
         splits += splits < 4 ? 1 : 2)
      consider(splits, true, 256 + area / 5, 840 + 70 * real(splits));
  }
  return best;
}

/// The two operands as TMA takes them: (plane, batch, line, along the line).
struct WarpgroupOperands {
  TmaOperand a;
  TmaOperand b;
  bool a_rows;
  bool b_rows;
  Index steps;
  Summing summing = Summing::plain;
  Windows windows{};
};

/// One launch, and that which sums its splits.
inline void add_warpgroup_launch(Plan& plan, const WarpgroupOperands& in, Dtype out, Results results,
                                 const WarpgroupChoice& choice) {
  const WarpgroupTiling& tiling = warpgroup_tilings[choice.tiling];
  const auto narrow = [](Index value) { return static_cast<int>(value); };
  const Coord<3> shape = results.c.shape;
  const bool has_partials = choice.splits > 1 && !choice.in_cluster;
  if (has_partials && results.partials.data == nullptr) add_partials(plan, results, choice.splits, 64, tiling.cols);
  results.has_panels = true;
  AnyOperand target(AnyLayout(shape, results.c.strides), results.c.data, out);
  if (tiling.stores_down) target = mirror_of({target});
  const bool by_tma = tiling.stores_down || (choice.splits == 1 && results.image_stride == 0 && tma_can_store(target));
  const Index stages = ceil_div(in.steps, tiling.steps);
  const Index matrices = shape[0] * (has_partials ? choice.splits : 1);
  const WarpgroupWork work{
      {matrices, ceil_div(shape[1], tiling.rows), ceil_div(shape[2], tiling.cols), tiling.multicast},
      narrow(shape[1]),
      narrow(shape[2]),
      Divisor(choice.splits),
      narrow(stages / choice.splits),
      narrow(stages % choice.splits),
      split_terms - terms_of(in.summing == Summing::folded ? in.a.tensor.extent(0) : 1),
      in.a.tensor.extent(1) > 1,
      in.b.tensor.extent(1) > 1,
      by_tma,
      in.windows};
  const auto launch = [&](const KernelTemplate& kernel, const Grid& grid, const auto&... last) {
    plan.launch(kernel(in.a.tensor.dtype, out, choice.tiling, in.a_rows, in.b_rows, in.summing), grid, work, results,
                in.a, in.b, edge_of(in.a.tensor, in.a_rows ? tiling.rows : 0),
                edge_of(in.b.tensor, in.b_rows ? 0 : tiling.cols), last...);
  };
  const Index tiles = matrices * tile_count(tiling, shape[1], shape[2]);
  if (choice.in_cluster)
    return launch(cluster_matmul, {.blocks = {tiles, choice.splits}, .cluster = {1, choice.splits}});
  Machine places = plan.machine;
  places.compute_units *= tiling.resident;
  launch(warpgroup_matmul, persistent_grid(places, tiles, tiling.multicast),
         TmaOperand{by_tma ? target : target.viewed(Dims(0, 0, 0), Dims(0, 0, 1))});
  results.row_scales = results.col_scales = {};
  if (has_partials) add_sum_of_splits(plan, out, results);
}

inline Summing summing_of(const CheckedProduct& p) {
  if (p.row_scales.k_stride != 0 || p.col_scales.k_stride != 0) return Summing::scaled;
  return p.a.planes > 1 || p.a.element_bytes == 1 ? Summing::folded : Summing::plain;
}

inline Index steps_of(const CheckedProduct& p) { return ceil_div(p.a.extent(-1) * p.a.element_bytes, 128); }

/// For aligned operands.
inline void add_warpgroup_matmul(Plan& plan, const CheckedProduct& p, const WarpgroupChoice& choice) {
  Batches<3> outer = matmul_batches(p.a, p.b, p.c);
  const std::pair<Index, Coord<3>> inner = outer.take_innermost();
  const auto for_tma = [&](const AlignedOperand& t, bool by_rows, Index offset, Index batch_stride) {
    const int line = by_rows ? -2 : -1;
    return TmaOperand{t.viewed(Dims(t.planes, batch_stride > 0 ? inner.first : 1, t.extent(line), t.extent(-3 - line)),
                               Dims(t.plane_stride, batch_stride, t.stride(line), 1), offset)};
  };
  Results shared = p.results(inner.first, 0);
  if (choice.splits > 1 && !choice.in_cluster)
    add_partials(plan, shared, choice.splits, 64, warpgroup_tilings[choice.tiling].cols);
  for (Index number = 0; number < outer.count(); ++number) {
    const Coord<3> at = outer.offsets(number);
    Results results = shared;
    results.c = p.results(inner.first, inner.second[2], at[2]).c;
    results.numbering.first_batch += number * inner.first;
    add_warpgroup_launch(
        plan,
        {for_tma(p.a, p.a_rows, at[0], inner.second[0]), for_tma(p.b, p.b_rows, at[1], inner.second[1]), p.a_rows,
         p.b_rows, steps_of(p), summing_of(p)},
        p.c.dtype, results, choice);
  }
}

/// Whether a program that is compiled ahead of time has this kernel. tf32 is mirrored where that spares a copy.
inline bool is_listed(const CheckedProduct& p, int tiling) {
  const bool is_tf32 = p.a.dtype == Dtype::f32;
  if (tiling == thin) return p.numbering.mirrored || is_tf32 || summing_of(p) == Summing::scaled;
  if (p.numbering.mirrored && !is_tf32) return false;
  if (summing_of(p) == Summing::plain) return tiling < thin && !(is_tf32 && tiling == medium);
  return tiling == narrow || tiling == (p.a.element_bytes == 1 ? wide : paired);
}

inline WarpgroupChoice quickest_tiling(const Machine& machine, const CheckedProduct& p) {
  // The tensor cores take a right operand of floats or bytes only with k along its lines.
  if (p.b_rows && p.a.element_bytes != 2) return {};
  Batches<3> launches = matmul_batches(p.a, p.b, p.c);
  const std::pair<Index, Coord<3>> inner = launches.take_innermost();
  const Index bytes = p.a.element_bytes;
  const auto straddles = [&](const AnyLayout& t) { return max(t.stride(-2), t.stride(-1)) * bytes % 128 != 0; };
  const auto tma_stores = [&](int along) {
    return p.c.extent(along) * p.c.element_bytes % 16 == 0 && has_aligned_lines(p.c, along == -1, true);
  };
  Storing storing = p.c.stride(-2) == 1 ? Storing::down : Storing::along;
  if (p.c.element_bytes == 2 && tma_stores(-2)) storing = Storing::down_by_tma;
  if (tma_stores(-1)) storing = Storing::by_tma;
  const LaunchSize size{inner.first,
                        p.c.extent(-2),
                        p.c.extent(-1),
                        steps_of(p),
                        terms_of(p.a.planes),
                        (p.a.size() + p.b.size()) * bytes / launches.count(),
                        p.c.element_bytes,
                        storing,
                        straddles(p.a) || straddles(p.b),
                        p.a_rows,
                        p.b_rows,
                        summing_of(p),
                        true};
  const bool shares_scales = p.col_scales.line_stride == 0 || p.col_scales.shift > 0;
  return quickest_tiling(machine.compute_units, size, [&](int number) {
    const WarpgroupTiling& tiling = warpgroup_tilings[number];
    if (tiling.cols * p.c.element_bytes % 32 != 0 || (p.a.planes > 1 && tiling.cols > 128)) return false;
    if (size.summing == Summing::scaled && tiling.cols > 64 && !(shares_scales && tiling.cols % Scales::block == 0))
      return false;
    // The thin one is no quicker than that of twice its width.
    return machine.compiles_on_demand && p.c.dtype != Dtype::other ? number != thin : is_listed(p, number);
  });
}

/// Tensor cores take 64 rows at once, but any of several numbers of columns. So rows may do better as columns.
inline void add_warpgroup_matmul(Plan& plan, const CheckedProduct& p) {
  const CheckedProduct mirrored = p.mirrored();
  const WarpgroupChoice as_it_is = quickest_tiling(plan.machine, p);
  const WarpgroupChoice other = quickest_tiling(plan.machine, mirrored);
  if (other.nanoseconds < as_it_is.nanoseconds) return add_warpgroup_matmul(plan, mirrored, other);
  add_warpgroup_matmul(plan, p, as_it_is);
}

/// The same product with operands that TMA takes. Floats are split, or else one of them has k along its lines.
inline CheckedProduct for_warpgroups(Plan& plan, CheckedProduct p, Precision precision) {
  if (precision == Precision::tf32 && !p.a_rows && p.b_rows) {
    // Ahead of time, only the copy of b has kernels.
    const bool copies_a = plan.machine.compiles_on_demand && p.a.size() < p.b.size();
    (copies_a ? p.a_rows : p.b_rows) = copies_a;
  }
  if (planes_of(precision) > 1) {
    split_floats(plan, p.a, p.a_rows, p.b, p.b_rows, planes_of(precision));
  } else {
    p.a = aligned(plan, p.a, p.a_rows);
    p.b = aligned(plan, p.b, p.b_rows);
  }
  return p;
}

}  // namespace TEGEL_NAMESPACE::ops::detail
