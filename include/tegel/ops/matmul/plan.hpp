#pragma once

#include "tegel/ops/matmul/hopper_plan.hpp"
#include "tegel/ops/matmul/matmul.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// Whether tiles of this shape give each compute unit one, or nearly, without being mostly empty.
inline bool fills_device(const Machine& machine, const AnyLayout& c, Index rows, Index cols) {
  const Index tiles =
      c.size() / c.extent(-2) / c.extent(-1) * ceil_div(c.extent(-2), rows) * ceil_div(c.extent(-1), cols);
  return 4 * tiles >= 3 * Index{machine.compute_units} && 2 * c.size() > tiles * rows * cols;
}

inline void add_product(Plan& plan, const KernelId& kernel, Index rows, Index cols, const AlignedOperand& a,
                        const AlignedOperand& b, const AnyOperand& c) {
  const Product product{
      matmul_batches(a, b, c), a.last_axes<2>(), b.last_axes<2>(), c.last_axes<2>(), {a.reach(-2), b.reach(-1)}};
  const Index tiles = ceil_div(c.extent(-2), rows) * ceil_div(c.extent(-1), cols);
  plan.launch(kernel, Grid{.blocks = {tiles, product.batches.count()}}, product);
}

inline void add_portable_matmul(Plan& plan, const AnyOperand& a, const AnyOperand& b, const AnyOperand& c, bool tf32,
                                bool a_rows, bool b_rows) {
  if (plan.machine.is_cpu) {
    const int* const tile =
        fills_device(plan.machine, c, large_cpu_tile[0], large_cpu_tile[1]) ? large_cpu_tile : small_cpu_tile;
    return add_product(plan, direct_matmul(a.dtype, c.dtype, tile[0], tile[1], tf32), tile[0], tile[1], {a}, {b}, c);
  }
  // The first tiling that fits the device's shared memory and fills the device, or else the last.
  const bool floats = a.dtype == Dtype::f32;
  int number = floats ? (tf32 ? first_tf32_tiling : first_float_tiling) : 0;
  for (const int last = number + (floats ? 1 : 2); number < last; ++number) {
    const Tiling& tiling = tilings[number];
    const int padded_depth = tiling.depth + (floats ? 4 : 0);
    const int bytes = (tiling.rows + tiling.cols) * padded_depth * tiling.stages * a.element_bytes;
    if (bytes <= plan.machine.shared_bytes && fills_device(plan.machine, c, tiling.rows, tiling.cols)) break;
  }
  const AlignedOperand left = aligned(plan, a, a_rows, false);
  const AlignedOperand right = aligned(plan, b, b_rows, false);
  add_product(plan, tiled_matmul(a.dtype, c.dtype, number, a_rows, b_rows), tilings[number].rows, tilings[number].cols,
              left, right, c);
}

inline bool is_read_by_rows(const AnyLayout& operand, MatrixOrder known) {
  if (known != MatrixOrder::either) return known == MatrixOrder::rows;
  return operand.stride(-2) != 1 || operand.stride(-1) == 1;
}

TEGEL_PLAN void plan_matmul(Plan& plan, const AnyOperand& a, const AnyOperand& b, const AnyOperand& c,
                            const MatmulRequest& request) {
  if (a.dtype != b.dtype || !is_floating(a.dtype) || a.dtype == Dtype::f64) {
    refuse("matmul: a holds ", a.dtype, " and b ", b.dtype, ", but they need one type: float, f16, bf16, e4m3 or e5m2");
  }
  if (request.precision != Precision::full && a.dtype != Dtype::f32) {
    refuse("matmul: the operands hold ", a.dtype, ", but the precisions tf32 and split are for float");
  }
  plan.check_input("matmul", "a", a);
  plan.check_input("matmul", "b", b);
  plan.check_output("matmul", "c", c);
  matmul_batches(a, b, c);
  demand_apart("matmul", c, "a", a);
  demand_apart("matmul", c, "b", b);
  if (c.size() == 0) return;

  // Tensor cores take fp8 only with k along the lines.
  const bool fp8 = a.element_bytes == 1;
  const bool a_rows = fp8 || is_read_by_rows(a, request.a_order);
  const bool b_rows = !fp8 && is_read_by_rows(b, request.b_order);
  AnyOperand left = realigned(plan, a);
  AnyOperand right = realigned(plan, b);
  if (plan.machine.has_mma_async && gains_by_warpgroups(a.element_bytes, c.element_bytes, request.precision) &&
      suits_warpgroups(plan.machine.compute_units, a, b, c, a.element_bytes == 2)) {
    return add_warpgroup_matmul(plan, warpgroup_product(plan, left, right, c, a_rows, b_rows));
  }
  if (fp8) {
    left = repacked(plan, left, Dtype::f16, a_rows);
    right = repacked(plan, right, Dtype::f16, b_rows);
  }
  add_portable_matmul(plan, left, right, c, request.precision == Precision::tf32, a_rows, b_rows);
}

}  // namespace TEGEL_NAMESPACE::ops::detail
