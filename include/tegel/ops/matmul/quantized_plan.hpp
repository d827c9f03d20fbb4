#pragma once

#include "tegel/ops/matmul/plan.hpp"
#include "tegel/ops/matmul/quantized.hpp"
#include "tegel/ops/matmul/quantized_hopper_kernel.hpp"
#include "tegel/ops/rows/plan.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// `weight` has the shape and the type that they stand for.
inline PackedWeight checked_packing(Plan& plan, const char* op, const AnyOperand& weight, const AnyOperand& packed,
                                    const AnyOperand& scales, Index group_size) {
  if (weight.rank() != 2 || (weight.dtype != Dtype::f32 && weight.dtype != Dtype::f16 && weight.dtype != Dtype::bf16))
    refuse(op, ": the weight holds ", weight.dtype, " in shape ", weight.shape(),
           ", but needs a matrix of float, f16 or bf16");
  if (group_size <= 0 || group_size % 32 != 0 || group_size > 1 << 30)
    refuse(op, ": a group has ", group_size, " values, but needs a positive multiple of 32, up to 2^30");
  if (packed.dtype != Dtype::i8 && packed.dtype != Dtype::u8)
    refuse(op, ": the packed weight holds ", packed.dtype, ", but needs int8, or uint8 for 4 bits");
  const int bits = packed.dtype == Dtype::i8 ? 8 : 4;
  const Dims bytes(weight.extent(0), bits == 8 ? weight.extent(1) : 32 * ceil_div(weight.extent(1), 64));
  const Dims groups(weight.extent(0), ceil_div(weight.extent(1), group_size));
  if (packed.shape() != bytes || scales.shape() != groups || scales.dtype != weight.dtype) {
    refuse(op, ": the packed weight has shape ", packed.shape(), " and the scales hold ", scales.dtype, " in ",
           scales.shape(), ", but ", bits, " bits of a weight of shape ", weight.shape(), " in groups of ", group_size,
           " need ", bytes, ", and ", weight.dtype, " in ", groups);
  }
  plan.check_input(op, "the packed weight", packed);
  plan.check_input(op, "the scales", scales);
  return {packed.last_axes<2>(), realigned(plan, scales).last_axes<2>(), bits, group_size};
}

inline void add_packing(Plan& plan, Packing stage, const AnyOperand& weight, const PackedWeight& w,
                        const Coord<2>& threads) {
  plan.launch(pack_weight(weight.dtype, stage), Grid::over(threads), weight.last_axes<2>(), w);
}

inline void add_unpacking(Plan& plan, const AnyOperand& weight, const AnyOperand& packed, PackedWeight w) {
  w.has_runs = has_aligned_lines(weight, true, false) && has_aligned_lines(packed, true, false);
  add_packing(plan, Packing::unpack, weight, w, {weight.extent(0), ceil_div(weight.extent(1), unpacked_run)});
}

/// The steps of k in each split of `StreamedQuantized`. In units of a step, a tile's end takes about a quarter, and the
/// launch that sums the splits four.
inline Index quickest_steps(Index units, Index tiles, Index depth) {
  const auto quarters = [&](Index steps) {
    return ceil_div(tiles * ceil_div(depth, steps), units) * (4 * steps + 1) + (steps < depth ? 16 : 0);
  };
  Index best = depth;
  for (Index splits = 2; splits <= min(depth, units); ++splits) {
    if (quarters(ceil_div(depth, splits)) < quarters(best)) best = ceil_div(depth, splits);
  }
  return best;
}

TEGEL_PLAN void plan_packing(Plan& plan, const AnyOperand& weight, const AnyOperand& packed, const AnyOperand& scales,
                             Index group_size, bool unpacks) {
  const char* const op = unpacks ? "dequantize_weight" : "quantize_weight";
  unpacks ? plan.check_output(op, "the weight", weight) : plan.check_input(op, "the weight", weight);
  for (const AnyOperand* part : {&packed, &scales}) {
    if (!unpacks) plan.check_output(op, part == &packed ? "the packed weight" : "the scales", *part);
    demand_apart(op, unpacks ? weight : *part, "the input", unpacks ? *part : weight);
  }
  const PackedWeight w = checked_packing(plan, op, weight, packed, scales, group_size);
  if (unpacks) return add_unpacking(plan, weight, packed, w);
  demand_apart(op, packed, "the scales", scales);
  const AnyOperand values = realigned(plan, weight);
  add_packing(plan, Packing::find_scales, values, w, w.scales.shape);
  add_packing(plan, Packing::pack, values, w, w.packed.shape);
}

TEGEL_PLAN void plan_quantized_linear(Plan& plan, const AnyOperand& x, const AnyOperand& packed,
                                      const AnyOperand& scales, const AnyOperand& out, Index group_size) {
  const char* const op = "quantized_linear";
  if (x.rank() != 2 || packed.rank() != 2 || out.dtype != x.dtype ||
      out.shape() != Dims(x.extent(0), packed.extent(0))) {
    refuse(op, ": x holds ", x.dtype, " in shape ", x.shape(), ", the packed weight has ", packed.shape(), " and out ",
           out.dtype, " in ", out.shape(), ", but they must be (m, k), (n, ...) and (m, n), with one type");
  }
  const AnyOperand model(AnyLayout(Dims(packed.extent(0), x.extent(1))), nullptr, x.dtype);
  const PackedWeight w = checked_packing(plan, op, model, packed, scales, group_size);
  plan.check_input(op, "x", x);
  plan.check_output(op, "out", out);
  for (const AnyOperand* in : {&x, &packed, &scales}) demand_apart(op, out, "an input", *in);
  if (out.size() == 0) return;

  const bool is_free = plan.machine.compiles_on_demand && plan.machine.shared_bytes > 200'000;
  // With more rows, unpacking the weight once takes less time than unpacking it for each tile of them.
  if (plan.machine.is_cpu || x.element_bytes != 2 || x.extent(0) > (is_free ? 384 : 64) || x.size() == 0 ||
      x.extent(1) > 1 << 30 || scales.size() > 1 << 30) {
    const AnyOperand weight = scratch_like(plan, model);
    add_unpacking(plan, weight, packed, w);
    return add_matmul(plan, {{realigned(plan, x)}, mirror_of({weight}), out, true, false}, Precision::full);
  }
  const AnyOperand given = realigned(plan, scales);
  const std::uint32_t base = x.dtype == Dtype::bf16 ? bf16(128).bits : f16(1024).bits;
  const auto by_slabs = [&, lines = row_major(plan, given)](int slab) {
    return SlabScales{lines.data, static_cast<unsigned>(lines.extent(0)), static_cast<unsigned>(lines.extent(1)),
                      Divisor(group_size / slab), base << 16 | base};
  };
  if (x.extent(0) <= 16 && plan.machine.compiles_on_demand && plan.machine.has_mma_async) {
    const int slab = static_cast<int>(min(group_size & -group_size, 512 / w.bits));
    const int cols = x.extent(0) <= 8 ? 8 : 16;
    const Index tiles = ceil_div(out.extent(1), streamed_rows);
    const Index depth = ceil_div(x.extent(1) * w.bits, 8 * streamed_bytes);
    const Index steps = quickest_steps(plan.machine.compute_units, tiles, depth);
    Results results{out.last_axes<3>()};
    if (steps < depth) add_partials(plan, results, ceil_div(depth, steps), cols, streamed_rows);
    const AnyOperand weight = aligned(plan, packed, true), values = aligned(plan, realigned(plan, x), true);
    const QuantizedWork work{Divisor(results.splits),
                             static_cast<unsigned>(tiles * results.splits),
                             static_cast<int>(steps),
                             weight.last_axes<2>(),
                             {values.data, {values.extent(0), 2 * values.extent(1)}, {2 * values.stride(0), 1}}};
    plan.launch(streamed_quantized(x.dtype, w.bits, slab, cols), persistent_grid(plan.machine, work.items), work,
                by_slabs(slab), results, TmaOperand{weight}, TmaOperand{values});
    if (steps < depth) add_sum_of_splits(plan, out.dtype, results);
    return;
  }
  const int slab =
      plan.machine.compiles_on_demand ? static_cast<int>(min(group_size & -group_size, quantized_depth)) : 32;
  const int cols = is_free ? power_of_two_for(x.extent(0), 16, 64) : 16, rows = is_free ? 128 : 64;
  const Coord<2> tiles{ceil_div(out.extent(1), rows), ceil_div(out.extent(0), cols)};
  const Index depth = ceil_div(x.extent(1), quantized_depth);
  const Index steps =
      ceil_div(depth, clamp(256 / rows * Index{plan.machine.compute_units} / (tiles[0] * tiles[1]), 1, depth));
  Results results{mirror_of({out}).last_axes<3>()};
  add_partials(plan, results, ceil_div(depth, steps), rows, cols);
  plan.launch(quantized_product(x.dtype, w.bits, slab, cols, rows),
              Grid{.blocks = {tiles[0], tiles[1], results.splits}}, packed, realigned(plan, x), by_slabs(slab), steps,
              results);
  add_sum_of_splits(plan, out.dtype, results);
}

}  // namespace TEGEL_NAMESPACE::ops::detail
