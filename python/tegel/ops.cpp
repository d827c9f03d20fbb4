// The ready operations, with their options spread out as ops.py passes them.
#include <tegel/export.hpp>

using tegel::Const;
using tegel::Dims;
using tegel::Index;
using tegel::Queue;
using tegel::TensorLike;
namespace ops = tegel::ops;

/// The settings that pooling and convolution share. `padding` has before and after for the rows, then for the columns.
template <class Options>
Options over_planes(Options options, const Dims& stride, const Dims& padding, const Dims& dilation) {
  options.stride = {stride[0], stride[1]};
  options.padding = {{padding[0], padding[1]}, {padding[2], padding[3]}};
  options.dilation = {dilation[0], dilation[1]};
  return options;
}

template <TensorLike Out>
void fill(Queue& q, Out out, typename Out::value_type value) {
  ops::fill(q, out, value);
}
TEGEL_EXPORT(fill, mutable out, value);

void copy(Queue& q, TensorLike auto x, TensorLike auto out) { ops::copy(q, x, out); }
TEGEL_EXPORT(copy, x, mutable out);

void leaky_relu(Queue& q, TensorLike auto x, TensorLike auto out, double slope) { ops::leaky_relu(q, x, out, slope); }
TEGEL_EXPORT(leaky_relu, x, mutable out, slope);

template <Index Precision>
void matmul(Queue& q, TensorLike auto a, TensorLike auto b, TensorLike auto out, Const<Precision>) {
  ops::matmul<static_cast<tegel::Precision>(Precision)>(q, a, b, out);
}
TEGEL_EXPORT(matmul, a, b, mutable out, constexpr precision);

void attention(Queue& q, TensorLike auto query, TensorLike auto key, TensorLike auto value, TensorLike auto out,
               bool causal, std::optional<double> scale) {
  ops::attention(q, query, key, value, out, {causal, scale});
}
TEGEL_EXPORT(attention, query, key, value, mutable out, causal, scale);

void pool1d(Queue& q, TensorLike auto x, TensorLike auto out, Index size, Index stride, Dims padding, int kind) {
  ops::pool1d(q, x, out, {size, stride, {padding[0], padding[1]}, static_cast<ops::PoolKind>(kind)});
}
TEGEL_EXPORT(pool1d, x, mutable out, size, stride, padding, kind);

void pool2d(Queue& q, TensorLike auto x, TensorLike auto out, Dims size, Dims stride, Dims padding, Dims dilation,
            int kind) {
  const ops::Pool2d pool{.size = {size[0], size[1]}, .kind = static_cast<ops::PoolKind>(kind)};
  ops::pool2d(q, x, out, over_planes(pool, stride, padding, dilation));
}
TEGEL_EXPORT(pool2d, x, mutable out, size, stride, padding, dilation, kind);

void conv1d(Queue& q, TensorLike auto x, TensorLike auto weight, TensorLike auto out, Index stride, Dims padding,
            Index dilation, Index groups) {
  ops::conv1d(q, x, weight, out, {stride, {padding[0], padding[1]}, dilation, groups});
}
TEGEL_EXPORT(conv1d, x, weight, mutable out, stride, padding, dilation, groups);

void conv2d(Queue& q, TensorLike auto x, TensorLike auto weight, TensorLike auto out, Dims stride, Dims padding,
            Dims dilation, Index groups) {
  ops::conv2d(q, x, weight, out, over_planes(ops::Conv2d{.groups = groups}, stride, padding, dilation));
}
TEGEL_EXPORT(conv2d, x, weight, mutable out, stride, padding, dilation, groups);

void softmax(Queue& q, TensorLike auto x, TensorLike auto out, Index axis) { ops::softmax(q, x, out, axis); }
TEGEL_EXPORT(softmax, x, mutable out, axis);

void log_softmax(Queue& q, TensorLike auto x, TensorLike auto out, Index axis) { ops::log_softmax(q, x, out, axis); }
TEGEL_EXPORT(log_softmax, x, mutable out, axis);

void layer_norm(Queue& q, TensorLike auto x, auto weight, auto bias, TensorLike auto out, Index axes, double epsilon) {
  if constexpr (TensorLike<decltype(weight)>) {
    ops::layer_norm(q, x, weight, bias, out, {.epsilon = epsilon});
  } else {
    ops::layer_norm(q, x, out, {axes, epsilon});
  }
}
TEGEL_EXPORT(layer_norm, x, weight, bias, mutable out, axes, epsilon);

void rms_norm(Queue& q, TensorLike auto x, auto weight, TensorLike auto out, Index axes, double epsilon) {
  if constexpr (TensorLike<decltype(weight)>) {
    ops::rms_norm(q, x, weight, out, {.epsilon = epsilon});
  } else {
    ops::rms_norm(q, x, out, {axes, epsilon});
  }
}
TEGEL_EXPORT(rms_norm, x, weight, mutable out, axes, epsilon);

void transpose(Queue& q, TensorLike auto x, TensorLike auto out, Index first, Index second) {
  ops::transpose(q, x, out, first, second);
}
TEGEL_EXPORT(transpose, x, mutable out, first, second);

void permute(Queue& q, TensorLike auto x, TensorLike auto out, Dims axes) { ops::permute(q, x, out, axes); }
TEGEL_EXPORT(permute, x, mutable out, axes);
