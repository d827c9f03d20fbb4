#pragma once

#include "tegel/ops/matmul/grouped.hpp"
#include "tegel/ops/matmul/grouped_hopper_kernel.hpp"
#include "tegel/ops/matmul/request.hpp"
#include "tegel/ops/segments/plan.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

TEGEL_PLAN void plan_grouped_matmul(Plan& plan, const AnyOperand& a, const AnyOperand& b, const AnyOperand& sizes,
                                    const AnyOperand& c, bool finds_b) {
  const char* const op = finds_b ? "grouped_matmul_backward" : "grouped_matmul";
  if ((a.dtype != Dtype::f32 && a.dtype != Dtype::f16 && a.dtype != Dtype::bf16) || b.dtype != a.dtype ||
      c.dtype != a.dtype)
    refuse(op, ": a holds ", a.dtype, ", b ", b.dtype, " and c ", c.dtype,
           ", but they need one type: float, f16 or bf16");
  const Integers given = checked_integers(plan, op, "the tensor of sizes", sizes, 1);
  if (a.rank() != 2 || b.rank() != 3 || b.extent(0) != sizes.extent(0) || b.extent(1) != a.extent(1) ||
      c.shape() != Dims(a.extent(0), b.extent(2)))
    refuse(op, ": a has shape ", a.shape(), ", b ", b.shape(), ", the sizes ", sizes.shape(), " and c ", c.shape(),
           ", but they must be (m, k), (groups, k, n), (groups) and (m, n)");
  if (max(a.extent(0), b.extent(0)) > 1 << 30)
    refuse<LimitError>(op, ": at most 2^30 rows and 2^30 groups are allowed");
  const AnyOperand& out = finds_b ? b : c;
  const AnyOperand& other = finds_b ? c : b;
  plan.check_input(op, "a", a);
  plan.check_input(op, finds_b ? "c" : "b", other);
  plan.check_output(op, finds_b ? "b" : "c", out);
  for (const AnyOperand* in : {&a, &other, &sizes}) demand_apart(op, out, "an input", *in);

  const bool is_free = plan.machine.compiles_on_demand && plan.machine.shared_bytes > 200'000 && a.element_bytes == 2;
  const bool has_many_rows = finds_b ? a.extent(1) > 64 : a.extent(0) > 48 * b.extent(0);
  const int cols = is_free && has_many_rows ? power_of_two_for(b.extent(2), 64, 256) : 64;
  const int rows = grouped_rows(cols);
  Segments groups{nullptr, static_cast<int>(b.extent(0)) + 1, static_cast<int>(a.extent(0)), rows};
  add_segments(plan, SegmentsBy::sizes, given, groups);
  const Index across = ceil_div(b.extent(2), cols);
  const AnyOperand left = realigned(plan, a);
  const AnyOperand right = realigned(plan, other);
  if (finds_b) {
    plan.launch(grouped_gradient(a.dtype, cols), Grid{.blocks = {across, ceil_div(a.extent(1), rows), b.extent(0)}},
                groups, left, right, b.last_axes<3>());
    return;
  }
  const bool by_columns = b.stride(1) == 1 && b.stride(2) != 1;
  const AnyOperand lines = by_columns ? static_cast<AnyOperand>(mirror_of({right})) : right;
  const Index down = a.extent(0) / rows + groups.count;
  if (cols > 64 && plan.machine.has_mma_async && tma_can_store(c) && has_aligned_lines(left, true, true) &&
      has_aligned_lines(lines, true, true) && lines.size() > 0 && lines.stride(0) > 0 &&
      max(down * across, max(b.extent(1), b.extent(2))) <= 1 << 30) {
    plan.launch(warpgroup_grouped(a.dtype, cols > 128 ? wide : narrow, by_columns),
                Grid{.blocks = min(down * across, plan.machine.compute_units)}, groups, Divisor(across),
                static_cast<int>(ceil_div(a.extent(1), 64)), c.last_axes<3>(), TmaOperand{left}, TmaOperand{lines},
                TmaOperand{c});
    return;
  }
  plan.launch(grouped_product(a.dtype, cols, by_columns), Grid{.blocks = {across, down}}, groups, left, lines,
              c.last_axes<2>());
}

}  // namespace TEGEL_NAMESPACE::ops::detail
