#pragma once

#include "tegel/ops/matmul/matmul.hpp"
#include "tegel/ops/matmul/scaled_kernel.hpp"

namespace TEGEL_NAMESPACE::ops {
namespace detail {

TEGEL_PLAN void plan_scaled_matmul(Plan& plan, const AnyOperand& a, const AnyOperand& a_scales, const AnyOperand& b,
                                   const AnyOperand& b_scales, const AnyOperand& c);

}  // namespace detail

/// `matmul` of two matrices of fp8, each times its scales. Those are a matrix of floats which has, along each axis of
/// its operand, one for all elements, or one for each block of 128, or across k one for each.
template <TensorLike A, TensorLike AScales, TensorLike B, TensorLike BScales, TensorLike C,
          class Epilogue = detail::NoEpilogue>
TEGEL_LAUNCHES void scaled_matmul(Queue& q, const A& a, const AScales& a_scales, const B& b, const BScales& b_scales,
                                  const C& c, const Epilogue& epilogue = {}) {
  using namespace detail;
  using T = typename A::value_type;
  using Out = typename C::value_type;
  static_assert(Fp8<T> && std::is_same_v<T, typename B::value_type>,
                "scaled_matmul needs two operands of one type: e4m3 or e5m2");
  constexpr bool warpgroups = builds_mma_async && gains_by_warpgroups(1, sizeof(Out), Precision::full);
  using Bytes = MatmulKernels<Precision::full, warpgroups, T, Out, Epilogue, true, false>;
  using All =
      Kernels<typename Bytes::type,
              KernelsIf<warpgroups, typename Bytes::template Hopper<Summing::scaled, wide, narrow>,
                        typename Bytes::template Upright<Summing::scaled, thin>>,
              ApplyScales<T>, typename MatmulKernels<Precision::full, false, float, Out, Epilogue, true, false>::type>;
  const auto planner = [&](Plan& plan) {
    plan_scaled_matmul(plan, a, a_scales, b, b_scales, output_operand(c));
    check_epilogue(plan, "scaled_matmul", epilogue, c);
  };
  run_plan<All>(q, "scaled_matmul", machine_of<warpgroups>(q), planner, epilogue);
}

}  // namespace TEGEL_NAMESPACE::ops

#ifdef TEGEL_INLINE_PLANS
#include "tegel/ops/matmul/scaled_plan.hpp"
#endif
