#pragma once

#include "tegel/ops/lines.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

template <bool Log, TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void checked_softmax(Queue& q, const char* op, const In& input, const Out& output, Index axis) {
  const auto in = input_of(q, op, "the input", input);
  const auto out = output_of(q, op, "the output", output);
  const int position = axis_position(op, axis, in.rank());
  demand_alike(op, in, out);
  if (out.size() == 0) return;
  run_lines(q, SoftmaxRule<Computed<typename In::value_type>, Log>{}, in, out, position, position);
}

}  // namespace detail

// These take floating-point tensors of one shape and any strides. The output may be the input itself.
namespace ops {

/// out = exp(in) / sum(exp(in)) along `axis`, which counts from the end if it is negative. A line that holds NaN or
/// +inf, or nothing but -inf, gives NaN throughout.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void softmax(Queue& q, const In& in, const Out& out, Index axis = -1) {
  detail::checked_softmax<false>(q, "softmax", in, out, axis);
}

/// The logarithm of `softmax`, computed without it.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void log_softmax(Queue& q, const In& in, const Out& out, Index axis = -1) {
  detail::checked_softmax<true>(q, "log_softmax", in, out, axis);
}

}  // namespace ops
}  // namespace TEGEL_NAMESPACE
