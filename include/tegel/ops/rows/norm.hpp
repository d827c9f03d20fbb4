#pragma once

#include "tegel/ops/rows/lines.hpp"

namespace TEGEL_NAMESPACE::ops {
namespace detail {

/// `Weight` is the type of the weight's elements, or else of the input's.
template <class Weight, TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void run_norm(Queue& q, const char* op, bool centred, const In& in, const MaybeOperand& weight,
                             const MaybeOperand& bias, const Out& out, const Norm& norm) {
  using T = typename In::value_type;
  using Result = typename Out::value_type;
  using All = Kernels<typename LineKernels<T, Result, Weight, LineKind::norm>::type, MapKernels<T, T>,
                      MapKernels<Weight, Weight>, MapKernels<Result, Result>>;
  run_plan<All>(q, op, machine_of(q),
                [&](Plan& plan) { plan_norm(plan, op, centred, in, weight, bias, output_operand(out), norm); });
}

}  // namespace detail

// These take floating-point tensors with any strides. The output has the input's shape, and may be the input itself.

/// out = (in - mean) / sqrt(variance + epsilon) * weight + bias, over as many last axes as `weight` has. The variance
/// divides by the number of elements.
template <TensorLike In, TensorLike Weight, TensorLike Bias, TensorLike Out>
TEGEL_LAUNCHES void layer_norm(Queue& q, const In& in, const Weight& weight, const Bias& bias, const Out& out,
                               const Norm& norm = {}) {
  static_assert(std::is_same_v<typename Weight::value_type, typename Bias::value_type>,
                "layer_norm needs a weight and a bias of one element type");
  detail::run_norm<typename Weight::value_type>(q, "layer_norm", true, in, weight, bias, out, norm);
}

template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void layer_norm(Queue& q, const In& in, const Out& out, const Norm& norm = {}) {
  detail::run_norm<typename In::value_type>(q, "layer_norm", true, in, std::nullopt, std::nullopt, out, norm);
}

/// out = in / sqrt(mean(in^2) + epsilon) * weight, over as many last axes as `weight` has.
template <TensorLike In, TensorLike Weight, TensorLike Out>
TEGEL_LAUNCHES void rms_norm(Queue& q, const In& in, const Weight& weight, const Out& out, const Norm& norm = {}) {
  detail::run_norm<typename Weight::value_type>(q, "rms_norm", false, in, weight, std::nullopt, out, norm);
}

template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void rms_norm(Queue& q, const In& in, const Out& out, const Norm& norm = {}) {
  detail::run_norm<typename In::value_type>(q, "rms_norm", false, in, std::nullopt, std::nullopt, out, norm);
}

}  // namespace TEGEL_NAMESPACE::ops
