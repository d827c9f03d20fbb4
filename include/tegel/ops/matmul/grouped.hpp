#pragma once

#include "tegel/ops/elementwise/elementwise.hpp"
#include "tegel/ops/matmul/grouped_kernels.hpp"

namespace TEGEL_NAMESPACE::ops {
namespace detail {

/// With `finds_b`, it writes b and reads c.
TEGEL_PLAN void plan_grouped_matmul(Plan& plan, const AnyOperand& a, const AnyOperand& b, const AnyOperand& sizes,
                                    const AnyOperand& c, bool finds_b);

using ListGroups = ListSegments<static_cast<int>(SegmentsBy::sizes)>;

}  // namespace detail

/// For a of shape (m, k), b of (groups, k, n) and c of (m, n), all of float, f16 or bf16: the first sizes(0) rows of a
/// are multiplied by b(0), the next sizes(1) by b(1), and so on. Rows after the last group get zeros. The sizes are
/// integers of 32 or 64 bits on the device.
template <TensorLike A, TensorLike B, TensorLike Sizes, TensorLike C>
TEGEL_LAUNCHES void grouped_matmul(Queue& q, const A& a, const B& b, const Sizes& sizes, const C& c) {
  using namespace detail;
  using T = typename A::value_type;
  run_plan<Kernels<ListGroups, GroupedProduct<T, 64, false>, GroupedProduct<T, 64, true>>>(
      q, "grouped_matmul", machine_of(q),
      [&](Plan& plan) { plan_grouped_matmul(plan, a, b, sizes, output_operand(c), false); });
}

/// The gradient of b. That of a is `grouped_matmul` of `grad_c` and b with its last two axes swapped.
template <TensorLike A, TensorLike GradC, TensorLike Sizes, TensorLike GradB>
TEGEL_LAUNCHES void grouped_matmul_backward(Queue& q, const A& a, const GradC& grad_c, const Sizes& sizes,
                                            const GradB& grad_b) {
  using namespace detail;
  run_plan<Kernels<ListGroups, GroupedGradient<typename A::value_type, 64>>>(
      q, "grouped_matmul_backward", machine_of(q),
      [&](Plan& plan) { plan_grouped_matmul(plan, a, output_operand(grad_b), sizes, grad_c, true); });
}

}  // namespace TEGEL_NAMESPACE::ops

#ifdef TEGEL_INLINE_PLANS
#include "tegel/ops/matmul/grouped_plan.hpp"
#endif
