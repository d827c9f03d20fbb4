#pragma once

#include "tegel/ops/matmul/hopper_plan.hpp"
#include "tegel/ops/matmul/matmul.hpp"
#include "tegel/ops/matmul/portable_plan.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

inline bool is_read_by_rows(const AnyLayout& operand, MatrixOrder known) {
  if (known != MatrixOrder::either) return known == MatrixOrder::rows;
  return operand.stride(-2) != 1 || operand.stride(-1) == 1;
}

inline bool takes_warpgroups(const Machine& machine, const CheckedProduct& p, Precision precision) {
  const bool are_halves = p.a.element_bytes == 2;
  // The tiles of many small products would be mostly empty, unless there are narrow ones to choose.
  const Index m = p.c.extent(-2);
  const Index n = p.c.extent(-1);
  const bool are_small = min(m, n) <= 32 && (max(m, n) <= 32 || (p.a.extent(-1) < 128 && !machine.compiles_on_demand));
  if (are_halves && are_small && p.c.size() / m / n >= machine.compute_units) return false;
  return machine.has_mma_async && gains_by_warpgroups(p.a.element_bytes, p.c.element_bytes, precision) &&
         suits_warpgroups(machine.compute_units, p.a, p.b, p.c, are_halves);
}

/// For a product with elements, whose operands are aligned to their own size.
inline void add_matmul(Plan& plan, CheckedProduct p, Precision precision) {
  const bool tf32 = precision == Precision::tf32;
  const bool fp8 = p.a.element_bytes == 1;
  const Index fewest = min(p.c.extent(-2), p.c.extent(-1));
  const bool is_vector = p.a.element_bytes == 2 ? fewest == 1 && p.a.extent(-1) >= 512 : fewest <= most_vectors;
  if (!plan.machine.is_cpu && !tf32 && !fp8 && is_vector && p.a.extent(-1) <= 1 << 30) {
    return add_vector_matmul(plan, p.c.extent(-2) == fewest ? p : p.mirrored());
  }
  if (takes_warpgroups(plan.machine, p, precision))
    return add_warpgroup_matmul(plan, for_warpgroups(plan, p, precision));
  if (fp8) {
    p.a = repacked(plan, p.a, Dtype::f16, p.a_rows);
    p.b = repacked(plan, p.b, Dtype::f16, p.b_rows);
  }
  plan.machine.is_cpu ? add_direct_matmul(plan, p, tf32) : add_tiled_matmul(plan, p, tf32);
}

inline void check_product(const Plan& plan, const char* op, const AnyOperand& a, const AnyOperand& b,
                          const AnyOperand& c) {
  plan.check_input(op, "a", a);
  plan.check_input(op, "b", b);
  plan.check_output(op, "c", c);
  matmul_batches(a, b, c);
  demand_apart(op, c, "a", a);
  demand_apart(op, c, "b", b);
}

TEGEL_PLAN void plan_matmul(Plan& plan, const AnyOperand& a, const AnyOperand& b, const AnyOperand& c,
                            const MatmulRequest& request) {
  if (a.dtype != b.dtype || !is_floating(a.dtype) || a.dtype == Dtype::f64) {
    refuse("matmul: a holds ", a.dtype, " and b ", b.dtype, ", but they need one type: float, f16, bf16, e4m3 or e5m2");
  }
  if (request.precision != Precision::full && a.dtype != Dtype::f32) {
    refuse("matmul: the operands hold ", a.dtype, ", but a precision other than full is for float");
  }
  check_product(plan, "matmul", a, b, c);
  if (c.size() == 0) return;
  // Tensor cores take fp8 only with k along the lines.
  const bool fp8 = a.element_bytes == 1;
  add_matmul(plan,
             {{realigned(plan, a)},
              {realigned(plan, b)},
              c,
              fp8 || is_read_by_rows(a, request.a_order),
              !fp8 && is_read_by_rows(b, request.b_order)},
             request.precision);
}

}  // namespace TEGEL_NAMESPACE::ops::detail
