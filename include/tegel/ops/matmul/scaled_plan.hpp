#pragma once

#include "tegel/ops/matmul/plan.hpp"
#include "tegel/ops/matmul/scaled.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// The scales of an operand whose k is axis `k`.
inline Scales checked_scales(Plan& plan, const char* name, const AnyOperand& given, const AnyOperand& operand, int k,
                             const AnyOperand& c) {
  if (given.dtype != Dtype::f32) refuse("scaled_matmul: ", name, " hold ", given.dtype, ", but need float");
  plan.check_input("scaled_matmul", name, given);
  demand_apart("scaled_matmul", c, name, given);
  const Index lines = operand.extent(1 - k);
  const auto blocks = [&](int axis) { return ceil_div(operand.extent(axis), Scales::block); };
  const auto fits = [&](int axis) { return given.extent(axis) == 1 || given.extent(axis) == blocks(axis); };
  if (given.rank() != 2 || !fits(k) || !(fits(1 - k) || given.extent(1 - k) == lines)) {
    refuse("scaled_matmul: ", name, " have shape ", given.shape(), ", but for an operand of ", operand.shape(),
           " need two axes, with 1 or ", blocks(k), " along k, and 1, ", blocks(1 - k), " or ", lines, " across it");
  }
  const auto stride = [&](int axis) { return given.extent(axis) > 1 ? given.stride(axis) : 0; };
  return {static_cast<const float*>(realigned(plan, given).data), stride(1 - k), stride(k),
          given.extent(1 - k) == lines ? 0 : 7, lines - 1};
}

TEGEL_PLAN void plan_scaled_matmul(Plan& plan, const AnyOperand& a, const AnyOperand& a_scales, const AnyOperand& b,
                                   const AnyOperand& b_scales, const AnyOperand& c) {
  if (a.dtype != b.dtype || (a.dtype != Dtype::e4m3 && a.dtype != Dtype::e5m2)) {
    refuse("scaled_matmul: a holds ", a.dtype, " and b ", b.dtype, ", but they need one type: e4m3 or e5m2");
  }
  if (c.rank() != 2) refuse("scaled_matmul: c has shape ", c.shape(), ", but must be a matrix");
  check_product(plan, "scaled_matmul", a, b, c);
  CheckedProduct p{{a},
                   {b},
                   c,
                   true,
                   false,
                   {},
                   checked_scales(plan, "a's scales", a_scales, a, 1, c),
                   checked_scales(plan, "b's scales", b_scales, b, 0, c)};
  if (c.size() == 0) return;
  const bool is_hoppers = takes_warpgroups(plan.machine, p, Precision::full) && c.element_bytes > 1;
  if (!is_hoppers && (summing_of(p) == Summing::scaled || plan.machine.is_cpu || a.size() == 0)) {
    const auto widened = [&](const AnyOperand& from, const Scales& scales) {
      const AnyOperand to(AnyLayout(from.shape()), plan.scratch(from.size(), sizeof(float)), Dtype::f32);
      plan.launch(apply_scales(a.dtype), Grid::over(from.extent(0), from.extent(1)), from.last_axes<2>(), scales,
                  to.last_axes<2>());
      return AlignedOperand{to};
    };
    p = {widened(a, p.row_scales), mirror_of(widened(mirror_of(p.b), p.col_scales)), c, true, false};
  }
  add_matmul(plan, p, Precision::full);
}

}  // namespace TEGEL_NAMESPACE::ops::detail
