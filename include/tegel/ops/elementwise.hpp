#pragma once

#include "tegel/kernel/copy/copy.hpp"
#include "tegel/stream/map.hpp"
#include "tegel/tensor/tile.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// As `map`, but for one input that must have the output's shape.
template <TensorLike In, TensorLike Out, class F>
TEGEL_LAUNCHES void map_same_shape(Queue& q, const char* op, const In& in, const Out& out, const F& f) {
  const Dims given = AnyLayout(out.layout()).shape();
  const Dims needed = AnyLayout(in.layout()).shape();
  if (given != needed) refuse(op, ": the output has shape ", given, ", but needs the input's, ", needed);
  streams::assign(q, op, outputs(out), mapped(f, in));
}

template <class T>
struct LeakyRelu {
  T slope;
  TEGEL_FN T operator()(T x) const { return x > 0 ? x : slope * x; }
};

}  // namespace detail

// These take tensors of any rank and strides. The output may be the input itself, but must not overlap it otherwise.
namespace ops {

/// out = value, everywhere.
template <TensorLike Out>
TEGEL_LAUNCHES void fill(Queue& q, const Out& out, const typename Out::value_type& value) {
  detail::streams::assign(q, "fill", outputs(out), repeated(value));
}

/// out = in, converted to out's element type.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void copy(Queue& q, const In& in, const Out& out) {
  detail::map_same_shape(q, "copy", in, out, detail::streams::Converted<typename Out::value_type>{});
}

/// out = in > 0 ? in : slope * in.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void leaky_relu(Queue& q, const In& in, const Out& out, double slope = 0.01) {
  using T = detail::Computed<typename In::value_type>;
  static_assert(std::is_floating_point_v<T>, "leaky_relu needs floating-point elements");
  detail::map_same_shape(q, "leaky_relu", in, out, detail::LeakyRelu<T>{static_cast<T>(slope)});
}

}  // namespace ops
}  // namespace TEGEL_NAMESPACE
