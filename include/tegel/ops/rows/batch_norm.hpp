#pragma once

#include "tegel/ops/rows/channel_kernels.hpp"
#include "tegel/ops/rows/lines.hpp"

namespace TEGEL_NAMESPACE::ops {

struct BatchNorm {
  /// In training they get the batch's own, if they are given. Otherwise they are read.
  std::optional<kit::AnyOperand> mean{}, variance{};
  bool training = true;
  double epsilon = 1e-5;
};

namespace detail {

TEGEL_PLAN void plan_batch_norm(Plan& plan, const AnyOperand& in, const MaybeOperand& weight, const MaybeOperand& bias,
                                const AnyOperand& out, const BatchNorm& norm);

template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void run_batch_norm(Queue& q, const In& in, const MaybeOperand& weight, const MaybeOperand& bias,
                                   const Out& out, const BatchNorm& norm) {
  using T = typename In::value_type;
  static_assert(Floating<T>, "batch_norm needs floating-point elements");
  constexpr auto kind = static_cast<int>(LineKind::norm);
  using All = Kernels<PassKernels<T, T, T, kind>, MapChannels<Computed<T>>, ApplyChannelMaps<T, 1>,
                      ApplyChannelMaps<T, 16 / sizeof(T)>, MapKernels<T, T>>;
  run_plan<All>(q, "batch_norm", machine_of(q),
                [&](Plan& plan) { plan_batch_norm(plan, in, weight, bias, output_operand(out), norm); });
}

}  // namespace detail

/// Normalises each channel, which axis 1 counts, over all other axes. `out` has the shape and the type of `in`, and may
/// be `in` itself. Every other tensor has a float for each channel; for an input of doubles, a double.
template <TensorLike In, TensorLike Weight, TensorLike Bias, TensorLike Out>
TEGEL_LAUNCHES void batch_norm(Queue& q, const In& in, const Weight& weight, const Bias& bias, const Out& out,
                               const BatchNorm& norm = {}) {
  detail::run_batch_norm(q, in, weight, bias, out, norm);
}

template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void batch_norm(Queue& q, const In& in, const Out& out, const BatchNorm& norm = {}) {
  detail::run_batch_norm(q, in, std::nullopt, std::nullopt, out, norm);
}

}  // namespace TEGEL_NAMESPACE::ops

#ifdef TEGEL_INLINE_PLANS
#include "tegel/ops/rows/batch_plan.hpp"
#endif
