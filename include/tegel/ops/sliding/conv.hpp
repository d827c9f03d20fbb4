#pragma once

#include "tegel/ops/sliding/options.hpp"

namespace TEGEL_NAMESPACE::ops {

// Convolution as in PyTorch: the filter is not flipped, and the padding is zeros. All tensors are floating-point, with
// any strides. Sums are f32, or f64 for an f64 input.

/// A filter of shape (size) goes over each row of (..., length). One of (outputs, inputs / groups, size) takes
/// (..., inputs, length) to (..., outputs, `conv.output_length(length, size)`).
template <TensorLike In, TensorLike Filter, TensorLike Out>
TEGEL_LAUNCHES void conv1d(Queue& q, const In& in, const Filter& filter, const Out& out, const Conv1d& conv = {}) {
  kit::run_plan<typename detail::SlidingKernels<In, Out, Filter>::convolution>(
      q, "conv1d", kit::machine_of(q),
      [&](kit::Plan& plan) { detail::plan_conv1d(plan, in, filter, kit::output_operand(out), conv); });
}

/// A filter of shape (height, width) goes over each plane of (..., rows, cols). One of (outputs, inputs / groups,
/// height, width) takes (..., inputs, rows, cols) to (..., outputs) and `conv.output_shape`.
template <TensorLike In, TensorLike Filter, TensorLike Out>
TEGEL_LAUNCHES void conv2d(Queue& q, const In& in, const Filter& filter, const Out& out, const Conv2d& conv = {}) {
  kit::run_plan<typename detail::SlidingKernels<In, Out, Filter>::convolution>(
      q, "conv2d", kit::machine_of(q),
      [&](kit::Plan& plan) { detail::plan_conv2d(plan, in, filter, kit::output_operand(out), conv); });
}

}  // namespace TEGEL_NAMESPACE::ops
