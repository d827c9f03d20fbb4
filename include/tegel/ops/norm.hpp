#pragma once

#include <optional>

#include "tegel/ops/elementwise.hpp"
#include "tegel/ops/lines.hpp"

namespace TEGEL_NAMESPACE {
namespace ops {

struct Norm {
  /// How many of the last axes are normalised together; by default, as many as the weight has, or 1.
  std::optional<Index> axes{};
  double epsilon = 1e-5;
};

}  // namespace ops

namespace detail {

/// A row-major tensor with the elements of `given`: itself if it is one, and otherwise a copy in `scratch`.
template <class T>
TEGEL_LAUNCHES AnyTensor<const T> row_major(Queue& q, const AnyTensor<const T>& given, Buffer<T>& scratch) {
  if (given.layout().is_row_major()) return given;
  scratch = q.allocate<T>(given.size());
  const AnyTensor<T> packed = view(scratch.data(), given.shape());
  ops::copy(q, given, packed);
  return packed;
}

/// A weight or a bias: `axes` axes that are the last of the output's, and apart from it.
template <TensorLike X, class Out>
AnyTensor<const typename X::value_type> norm_operand(const Queue& q, const char* op, const char* name, const X& given,
                                                     const AnyTensor<Out>& out, int axes) {
  const auto operand = input_of(q, op, name, given);
  Dims shape;
  for (int axis = tegel::max(out.rank() - axes, 0); axis < out.rank(); ++axis) shape.push_back(out.extent(axis));
  if (operand.shape() != shape) {
    refuse(op, ": ", name, " has shape ", operand.shape(), ", but needs ", shape, ", the last axes of ", out.shape());
  }
  demand_apart(op, out, name, operand);
  return operand;
}

/// The input and the output of a norm, checked.
template <class T, class Out>
struct NormCall {
  const char* op;
  AnyTensor<const T> in;
  AnyTensor<Out> out;

  template <class InTensor, class OutTensor>
  NormCall(const Queue& q, const char* name, const InTensor& input, const OutTensor& output)
      : op(name), in(input_of(q, op, "the input", input)), out(output_of(q, op, "the output", output)) {
    demand_alike(op, in, out);
  }
};

/// The axes that a norm with this weight takes together.
inline int weighted_axes(const char* op, const AnyLayout& weight, const ops::Norm& norm) {
  if (norm.axes.value_or(weight.rank()) != weight.rank()) {
    refuse(op, ": there are ", *norm.axes, " axes to normalise, but the weight has shape ", weight.shape(),
           "; leave .axes out");
  }
  return weight.rank();
}

/// `weight` and `bias` are empty where there is none.
template <class T, class Out, class Weight = T>
TEGEL_LAUNCHES void run_norm(Queue& q, const NormCall<T, Out>& call, bool centred, const ops::Norm& norm,
                             const AnyTensor<const Weight>& weight = {}, const AnyTensor<const Weight>& bias = {}) {
  const AnyTensor<const T>& in = call.in;
  const AnyTensor<Out>& out = call.out;
  const Index axes = norm.axes.value_or(1);
  if (axes < 1 || axes > in.rank()) {
    refuse(call.op, ": there are ", axes, " axes to normalise, but the shape ", in.shape(), " allows 1 to ", in.rank());
  }
  if (!(norm.epsilon >= 0)) refuse(call.op, ": epsilon is negative or NaN, but must be 0 or more");
  if (out.size() == 0) return;
  Buffer<Weight> weights;
  Buffer<Weight> biases;
  const NormRule<T, Weight> rule{centred, static_cast<Computed<T>>(norm.epsilon),
                                 view(row_major(q, weight, weights).data(), weight.size()),
                                 view(row_major(q, bias, biases).data(), bias.size())};
  const int first = in.rank() - static_cast<int>(axes);
  const int last = in.rank() - 1;
  const auto is_line = [&](const AnyLayout& layout) { return as_one_axis(layout, layout, first, last).first > 0; };
  Buffer<T> inputs;
  const AnyTensor<const T> source = is_line(in.layout()) ? in : row_major(q, in, inputs);
  if (is_line(out.layout())) return run_lines(q, rule, source, out, first, last);
  const auto outputs = q.allocate<Out>(out.size());
  const AnyTensor<Out> target = view(outputs.data(), out.shape());
  run_lines(q, rule, source, target, first, last);
  ops::copy(q, AnyTensor<const Out>(target), out);
}

template <class In, class Out>
using NormCallFor = NormCall<typename In::value_type, typename Out::element_type>;

}  // namespace detail

// These take floating-point tensors with any strides. The output has the input's shape, and may be the input itself.
namespace ops {

/// out = (in - mean) / sqrt(variance + epsilon) * weight + bias, over as many last axes as `weight` has. The variance
/// divides by the number of elements.
template <TensorLike In, TensorLike Weight, TensorLike Bias, TensorLike Out>
TEGEL_LAUNCHES void layer_norm(Queue& q, const In& in, const Weight& weight, const Bias& bias, const Out& out,
                               const Norm& norm = {}) {
  static_assert(std::is_same_v<typename Weight::value_type, typename Bias::value_type>,
                "layer_norm needs a weight and a bias of one element type");
  const detail::NormCallFor<In, Out> call(q, "layer_norm", in, out);
  const int axes = detail::weighted_axes(call.op, weight.layout(), norm);
  const auto weights = detail::norm_operand(q, call.op, "the weight", weight, call.out, axes);
  detail::run_norm(q, call, true, Norm{axes, norm.epsilon}, weights,
                   detail::norm_operand(q, call.op, "the bias", bias, call.out, axes));
}

template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void layer_norm(Queue& q, const In& in, const Out& out, const Norm& norm = {}) {
  const detail::NormCallFor<In, Out> call(q, "layer_norm", in, out);
  detail::run_norm(q, call, true, norm);
}

/// out = in / sqrt(mean(in^2) + epsilon) * weight, over as many last axes as `weight` has.
template <TensorLike In, TensorLike Weight, TensorLike Out>
TEGEL_LAUNCHES void rms_norm(Queue& q, const In& in, const Weight& weight, const Out& out, const Norm& norm = {}) {
  const detail::NormCallFor<In, Out> call(q, "rms_norm", in, out);
  const int axes = detail::weighted_axes(call.op, weight.layout(), norm);
  detail::run_norm(q, call, false, Norm{axes, norm.epsilon},
                   detail::norm_operand(q, call.op, "the weight", weight, call.out, axes));
}

template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void rms_norm(Queue& q, const In& in, const Out& out, const Norm& norm = {}) {
  const detail::NormCallFor<In, Out> call(q, "rms_norm", in, out);
  detail::run_norm(q, call, false, norm);
}

}  // namespace ops
}  // namespace TEGEL_NAMESPACE
