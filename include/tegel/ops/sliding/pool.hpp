#pragma once

#include "tegel/ops/sliding/options.hpp"

namespace TEGEL_NAMESPACE::ops {

/// Pools along the last axis: output i combines the `size` inputs from `i * stride - padding.before`. The other axes of
/// the two tensors are equal, and out's last extent is `pool.output_length(in's)`.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void pool1d(Queue& q, const In& input, const Out& output, const Pool1d& pool) {
  kit::run_plan<typename detail::SlidingKernels<In, Out>::row_pooling>(
      q, "pool1d", kit::machine_of(q),
      [&](kit::Plan& plan) { detail::plan_pool1d(plan, input, kit::output_operand(output), pool); });
}

/// Pools over the last two axes. The other axes of the two tensors are equal, and out's last two are
/// `pool.output_shape(in's)`.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void pool2d(Queue& q, const In& input, const Out& output, const Pool2d& pool) {
  kit::run_plan<typename detail::SlidingKernels<In, Out>::plane_pooling>(
      q, "pool2d", kit::machine_of(q),
      [&](kit::Plan& plan) { detail::plan_pool2d(plan, input, kit::output_operand(output), pool); });
}

}  // namespace TEGEL_NAMESPACE::ops
