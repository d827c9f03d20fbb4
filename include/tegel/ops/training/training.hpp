#pragma once

#include "tegel/ops/rows/lines.hpp"
#include "tegel/ops/training/activation_kernel.hpp"
#include "tegel/ops/training/loss_kernels.hpp"
#include "tegel/ops/training/norm_kernels.hpp"
#include "tegel/ops/training/softmax_kernel.hpp"
#include "tegel/ops/training/sum_kernels.hpp"

// What training a model needs beside products and attention. All take any strides, and give the same bits on every run.
// `grad_x` is the gradient of x, and has its shape and type.
namespace TEGEL_NAMESPACE::ops {

struct CrossEntropy {
  /// Rows with this label have no loss and no gradient.
  Index ignore_index = -100;
  /// The gradient of each loss, as floats; by default 1.
  std::optional<kit::AnyOperand> grad_losses{};
};

namespace detail {

TEGEL_PLAN void plan_activate(Plan& plan, Activation kind, const AnyOperand& in, const MaybeOperand& grad_out,
                              const AnyOperand& out);
TEGEL_PLAN void plan_softmax_backward(Plan& plan, bool logarithmic, const AnyOperand& out, const AnyOperand& grad_out,
                                      const AnyOperand& grad_in, Index axis);
TEGEL_PLAN void plan_cross_entropy(Plan& plan, const AnyOperand& logits, const AnyOperand& labels,
                                   const AnyOperand& losses, const MaybeOperand& gradient, const CrossEntropy& options);

/// Takes a matrix's gradient back through a bias, whose own has no gaps. With a `preactivation` it first goes through
/// the activation, to `grad_preactivation`.
TEGEL_PLAN void plan_bias_backward(Plan& plan, Activation kind, const MaybeOperand& preactivation,
                                   const AnyOperand& grad_out, const MaybeOperand& grad_preactivation,
                                   const AnyOperand& grad_bias);

/// A tensor, with its weight and bias or their gradients.
struct NormOperands {
  AnyOperand values;
  MaybeOperand weight, bias;
};

TEGEL_PLAN void plan_add_norm(Plan& plan, bool centred, const NormOperands& in, const AnyOperand& residual,
                              const AnyOperand& out, const AnyOperand& total, const Norm& norm, Activation kind);
/// `grad_total` is a second gradient of the input, which is added.
TEGEL_PLAN void plan_norm_backward(Plan& plan, bool centred, const NormOperands& in, const AnyOperand& grad_out,
                                   const NormOperands& gradients, const Norm& norm,
                                   const MaybeOperand& grad_total = {});

/// The columns of a tile that programs compile ahead of time.
inline constexpr int short_part = 256;
inline constexpr int long_part = 2048;

template <class T, class List, class Planner>
TEGEL_LAUNCHES void run_on_rows(Queue& q, const char* op, const Planner& planner) {
  static_assert(Floating<T>, "this op needs floating-point elements");
  run_plan<Kernels<List, MapKernels<T, T>>>(q, op, machine_of(q), planner);
}

template <Activation Kind, class T, class Weight>
TEGEL_LAUNCHES void run_add_norm(Queue& q, bool centred, const NormOperands& in, const AnyOperand& residual,
                                 const AnyOperand& out, const AnyOperand& total, const Norm& norm) {
  using List = Kernels<AddNorm<T, Weight, short_part, static_cast<int>(Kind)>,
                       AddNorm<T, Weight, long_part, static_cast<int>(Kind)>, MapKernels<Weight, Weight>>;
  run_on_rows<T, List>(q, "add_norm",
                       [&](Plan& plan) { plan_add_norm(plan, centred, in, residual, out, total, norm, Kind); });
}

template <class T, class Weight>
TEGEL_LAUNCHES void run_norm_backward(Queue& q, bool centred, const NormOperands& in, const AnyOperand& grad_out,
                                      const NormOperands& gradients, const Norm& norm) {
  using List = Kernels<NormGradient<T, Weight, short_part>, NormGradient<T, Weight, long_part>,
                       SumRows<Computed<T>, Weight>, MapKernels<Weight, Weight>>;
  run_on_rows<T, List>(q, "norm_backward",
                       [&](Plan& plan) { plan_norm_backward(plan, centred, in, grad_out, gradients, norm); });
}

template <class T>
TEGEL_LAUNCHES void run_softmax_backward(Queue& q, bool logarithmic, const AnyOperand& out, const AnyOperand& grad_out,
                                         const AnyOperand& grad_in, Index axis) {
  run_on_rows<T, Kernels<SoftmaxGradient<T, short_part>, SoftmaxGradient<T, long_part>>>(
      q, "softmax_backward",
      [&](Plan& plan) { plan_softmax_backward(plan, logarithmic, out, grad_out, grad_in, axis); });
}

template <Activation Kind, class T>
TEGEL_LAUNCHES void run_activate(Queue& q, const AnyOperand& in, const MaybeOperand& grad_out, const AnyOperand& out) {
  run_on_rows<T, ActivateRow<T, static_cast<int>(Kind)>>(
      q, "activate", [&](Plan& plan) { plan_activate(plan, Kind, in, grad_out, out); });
}

template <class T>
TEGEL_LAUNCHES void run_cross_entropy(Queue& q, const AnyOperand& logits, const AnyOperand& labels,
                                      const AnyOperand& losses, const MaybeOperand& gradient,
                                      const CrossEntropy& options) {
  static_assert(sizeof(T) <= 4, "cross_entropy needs logits of float or a smaller type");
  using List = Kernels<PickLabels<T>, PassKernels<T, T, T, static_cast<int>(LineKind::loss)>, FinishLosses<T>>;
  run_on_rows<T, List>(q, "cross_entropy",
                       [&](Plan& plan) { plan_cross_entropy(plan, logits, labels, losses, gradient, options); });
}

}  // namespace detail

template <Activation Kind, TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void activate(Queue& q, const In& in, const Out& out) {
  detail::run_activate<Kind, typename In::value_type>(q, in, std::nullopt, kit::output_operand(out));
}

template <Activation Kind, TensorLike In, TensorLike GradOut, TensorLike GradIn>
TEGEL_LAUNCHES void activate_backward(Queue& q, const In& in, const GradOut& grad_out, const GradIn& grad_in) {
  detail::run_activate<Kind, typename In::value_type>(q, in, grad_out, kit::output_operand(grad_in));
}

/// `out` is what `softmax` gave.
template <TensorLike Out, TensorLike GradOut, TensorLike GradIn>
TEGEL_LAUNCHES void softmax_backward(Queue& q, const Out& out, const GradOut& grad_out, const GradIn& grad_in,
                                     Index axis = -1) {
  detail::run_softmax_backward<typename Out::value_type>(q, false, out, grad_out, kit::output_operand(grad_in), axis);
}

template <TensorLike Out, TensorLike GradOut, TensorLike GradIn>
TEGEL_LAUNCHES void log_softmax_backward(Queue& q, const Out& out, const GradOut& grad_out, const GradIn& grad_in,
                                         Index axis = -1) {
  detail::run_softmax_backward<typename Out::value_type>(q, true, out, grad_out, kit::output_operand(grad_in), axis);
}

/// total = in + residual, and out = activation(layer_norm(total)). `total` may be either input.
template <Activation Kind = Activation::none, TensorLike In, TensorLike Residual, TensorLike Weight, TensorLike Bias,
          TensorLike Out, TensorLike Total>
TEGEL_LAUNCHES void add_layer_norm(Queue& q, const In& in, const Residual& residual, const Weight& weight,
                                   const Bias& bias, const Out& out, const Total& total, const Norm& norm = {}) {
  detail::run_add_norm<Kind, typename In::value_type, typename Weight::value_type>(
      q, true, {in, weight, bias}, residual, kit::output_operand(out), kit::output_operand(total), norm);
}

template <Activation Kind = Activation::none, TensorLike In, TensorLike Residual, TensorLike Weight, TensorLike Out,
          TensorLike Total>
TEGEL_LAUNCHES void add_rms_norm(Queue& q, const In& in, const Residual& residual, const Weight& weight, const Out& out,
                                 const Total& total, const Norm& norm = {}) {
  detail::run_add_norm<Kind, typename In::value_type, typename Weight::value_type>(
      q, false, {in, weight, {}}, residual, kit::output_operand(out), kit::output_operand(total), norm);
}

template <TensorLike In, TensorLike Weight, TensorLike GradOut, TensorLike GradIn, TensorLike GradWeight,
          TensorLike GradBias>
TEGEL_LAUNCHES void layer_norm_backward(Queue& q, const In& in, const Weight& weight, const GradOut& grad_out,
                                        const GradIn& grad_in, const GradWeight& grad_weight, const GradBias& grad_bias,
                                        const Norm& norm = {}) {
  detail::run_norm_backward<typename In::value_type, typename Weight::value_type>(
      q, true, {in, weight, {}}, grad_out,
      {kit::output_operand(grad_in), kit::output_operand(grad_weight), kit::output_operand(grad_bias)}, norm);
}

template <TensorLike In, TensorLike Weight, TensorLike GradOut, TensorLike GradIn, TensorLike GradWeight>
TEGEL_LAUNCHES void rms_norm_backward(Queue& q, const In& in, const Weight& weight, const GradOut& grad_out,
                                      const GradIn& grad_in, const GradWeight& grad_weight, const Norm& norm = {}) {
  detail::run_norm_backward<typename In::value_type, typename Weight::value_type>(
      q, false, {in, weight, {}}, grad_out, {kit::output_operand(grad_in), kit::output_operand(grad_weight), {}}, norm);
}

/// losses(i) = -log_softmax(logits)(i, labels(i)), as floats. The labels are integers of 32 or 64 bits.
template <TensorLike Logits, TensorLike Labels, TensorLike Losses>
TEGEL_LAUNCHES void cross_entropy(Queue& q, const Logits& logits, const Labels& labels, const Losses& losses,
                                  const CrossEntropy& options = {}) {
  detail::run_cross_entropy<typename Logits::value_type>(q, logits, labels, kit::output_operand(losses), std::nullopt,
                                                         options);
}

/// The same, and in the same pass the gradient of each loss, which may take the logits' place.
template <TensorLike Logits, TensorLike Labels, TensorLike Losses, TensorLike GradLogits>
TEGEL_LAUNCHES void cross_entropy(Queue& q, const Logits& logits, const Labels& labels, const Losses& losses,
                                  const GradLogits& grad_logits, const CrossEntropy& options = {}) {
  detail::run_cross_entropy<typename Logits::value_type>(q, logits, labels, kit::output_operand(losses),
                                                         kit::output_operand(grad_logits), options);
}

}  // namespace TEGEL_NAMESPACE::ops

#ifdef TEGEL_INLINE_PLANS
#include "tegel/ops/training/plan.hpp"
#endif
