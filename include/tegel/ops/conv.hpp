#pragma once

#include "tegel/ops/sliding.hpp"

namespace TEGEL_NAMESPACE {
namespace ops {

struct Conv1d {
  Index stride = 1;
  Padding padding{};
  Index dilation = 1;
  /// Output channels read only the input channels of their own group.
  Index groups = 1;

  /// The outputs of a row of `length` inputs, under a filter of `size`.
  Index output_length(Index length, Index size) const {
    return detail::SlideRequest{size, stride, dilation, padding}.output_length("conv1d", length);
  }
};

struct Conv2d {
  detail::PerAxis<Index> stride = 1;
  detail::PerAxis<Padding> padding = 0;
  detail::PerAxis<Index> dilation = 1;
  Index groups = 1;

  /// The outputs of a plane of this shape, under a filter of `size`.
  Coord<2> output_shape(const Coord<2>& plane, const Coord<2>& size) const {
    return {detail::SlideRequest{size[0], stride.rows, dilation.rows, padding.rows}.output_length("conv2d", plane[0]),
            detail::SlideRequest{size[1], stride.cols, dilation.cols, padding.cols}.output_length("conv2d", plane[1])};
  }
};

}  // namespace ops

namespace detail {

template <class W, class F>
struct FilterTaps {
  static constexpr bool is_weighted = true;
  Tensor<const F, Strided<dyn, dyn, dyn, dyn>> filter;

  TEGEL_FN static W padding() { return 0; }
  TEGEL_FN W weight(Index k, Index c, Index i, Index j) const { return static_cast<W>(filter(k, c, i, j)); }
  TEGEL_FN static W take(W total, W x, W weight) { return total + x * weight; }
  TEGEL_FN static W finish(W total) { return total; }
};

/// With one `spatial` axis, the settings for rows leave them as they are.
template <TensorLike In, TensorLike Filter, TensorLike Out>
TEGEL_LAUNCHES void checked_conv(Queue& q, const char* op, int spatial, const In& input, const Filter& weights,
                                 const Out& output, const ops::Conv2d& conv) {
  const auto in = input_of(q, op, "the input", input);
  const auto filter = input_of(q, op, "the filter", weights);
  const auto out = output_of(q, op, "the output", output);
  const auto refuse_shapes = [&](auto... reason) {
    refuse(op, ": the input has shape ", in.shape(), " and the filter ", filter.shape(), ", but ", reason...);
  };
  const SlidingAxes axes{spatial, filter.rank() != spatial};
  if (axes.has_channels && filter.rank() != spatial + 2) {
    refuse_shapes("the filter needs rank ", spatial, ", or ", spatial + 2, " with its output and input channels");
  }
  if (in.rank() < axes.count()) refuse_shapes("the input needs rank ", axes.count(), " or more");
  const auto taps = axes.of<4>(filter);
  const Index channels = axes.has_channels ? in.extent(-axes.count()) : 1;
  if (conv.groups < 1 || channels % conv.groups != 0 || taps.extent(0) % conv.groups != 0) {
    refuse_shapes(conv.groups, " groups do not divide the ", channels, " input and ", taps.extent(0),
                  " output channels");
  }
  if (taps.extent(1) != channels / conv.groups) {
    refuse_shapes("the filter's axis 1 needs extent ", channels / conv.groups, ", the input channels of a group");
  }
  const SlideRequest rows{taps.extent(2), conv.stride.rows, conv.dilation.rows, conv.padding.rows};
  const SlideRequest cols{taps.extent(3), conv.stride.cols, conv.dilation.cols, conv.padding.cols};
  Dims shape = in.shape();
  shape[in.rank() - 1] = cols.output_length(op, in.extent(-1));
  if (spatial == 2) shape[in.rank() - 2] = rows.output_length(op, in.extent(-2));
  if (axes.has_channels) shape[in.rank() - axes.count()] = taps.extent(0);
  demand_apart(op, out, "the filter", filter);
  using Taps = FilterTaps<Computed<typename In::value_type>, typename Filter::value_type>;
  run_sliding(q, op, Taps{taps}, in, out, shape, axes, rows, cols, conv.groups);
}

}  // namespace detail

// Convolution as in PyTorch: the filter is not flipped, and the padding is zeros. All tensors are floating-point, with
// any strides. Sums are f32, or f64 for an f64 input.
namespace ops {

/// A filter of shape (size) goes over each row of (..., length). One of (outputs, inputs / groups, size) takes
/// (..., inputs, length) to (..., outputs, `conv.output_length(length, size)`).
template <TensorLike In, TensorLike Filter, TensorLike Out>
TEGEL_LAUNCHES void conv1d(Queue& q, const In& in, const Filter& filter, const Out& out, const Conv1d& conv = {}) {
  detail::checked_conv(q, "conv1d", 1, in, filter, out,
                       Conv2d{{1, conv.stride}, {Padding(), conv.padding}, {1, conv.dilation}, conv.groups});
}

/// A filter of shape (height, width) goes over each plane of (..., rows, cols). One of (outputs, inputs / groups,
/// height, width) takes (..., inputs, rows, cols) to (..., outputs) and `conv.output_shape`.
template <TensorLike In, TensorLike Filter, TensorLike Out>
TEGEL_LAUNCHES void conv2d(Queue& q, const In& in, const Filter& filter, const Out& out, const Conv2d& conv = {}) {
  detail::checked_conv(q, "conv2d", 2, in, filter, out, conv);
}

}  // namespace ops
}  // namespace TEGEL_NAMESPACE
