#pragma once

#include "tegel/ops/rows/lines.hpp"

namespace TEGEL_NAMESPACE::ops {
namespace detail {

template <LineKind Kind, TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void run_softmax(Queue& q, const char* op, const In& in, const Out& out, Index axis) {
  using T = typename In::value_type;
  run_plan<typename LineKernels<T, typename Out::value_type, T, Kind>::type>(
      q, op, machine_of(q), [&](Plan& plan) { plan_softmax(plan, op, Kind, in, output_operand(out), axis); });
}

}  // namespace detail

// These take floating-point tensors of one shape and any strides. The output may be the input itself.

/// out = exp(in) / sum(exp(in)) along `axis`, which counts from the end if it is negative. A line that holds NaN or
/// +inf, or nothing but -inf, gives NaN throughout.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void softmax(Queue& q, const In& in, const Out& out, Index axis = -1) {
  detail::run_softmax<detail::LineKind::softmax>(q, "softmax", in, out, axis);
}

/// The logarithm of `softmax`, computed without it.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void log_softmax(Queue& q, const In& in, const Out& out, Index axis = -1) {
  detail::run_softmax<detail::LineKind::log_softmax>(q, "log_softmax", in, out, axis);
}

}  // namespace TEGEL_NAMESPACE::ops
