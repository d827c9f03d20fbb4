#pragma once

#include "tegel/ops/sliding/conv.hpp"
#include "tegel/ops/sliding/halo_plan.hpp"
#include "tegel/ops/sliding/plan.hpp"
#include "tegel/ops/sliding/product_plan.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// Refuses what does not fit, and returns the output's shape but for its `spatial` axes.
inline Dims checked_channels(Plan& plan, const char* op, int spatial, const AnyOperand& in, const AnyOperand& filter,
                             const AnyOperand& out, Index groups) {
  check_sliding(plan, op, in, out);
  plan.check_input(op, "the filter", filter);
  demand_apart(op, out, "the filter", filter);
  const auto refuse_shapes = [&](auto... reason) {
    refuse(op, ": the input has shape ", in.shape(), " and the filter ", filter.shape(), ", but ", reason...);
  };
  const SlidingAxes axes{spatial, filter.rank() != spatial};
  if (axes.has_channels && filter.rank() != spatial + 2) {
    refuse_shapes("the filter needs rank ", spatial, ", or ", spatial + 2, " with its output and input channels");
  }
  if (in.rank() < axes.count()) refuse_shapes("the input needs rank ", axes.count(), " or more");
  const Index channels = axes.has_channels ? in.extent(-axes.count()) : 1;
  const Index outputs = axes.has_channels ? filter.extent(0) : 1;
  if (groups < 1 || channels % groups != 0 || outputs % groups != 0) {
    refuse_shapes(groups, " groups do not divide the ", channels, " input and ", outputs, " output channels");
  }
  if (axes.has_channels && filter.extent(1) != channels / groups) {
    refuse_shapes("the filter's axis 1 needs extent ", channels / groups, ", the input channels of a group");
  }
  Dims shape = in.shape();
  if (axes.has_channels) shape[in.rank() - axes.count()] = outputs;
  return shape;
}

/// For an output with elements.
inline void add_conv(Plan& plan, SlidingAxes axes, const AnyOperand& in, const AnyOperand& filter,
                     const AnyOperand& out, const Conv2d& conv) {
  const Coord<4> taps = axes.of<4>(filter).shape;
  const SlideRequest rows{taps[2], conv.stride.rows, conv.dilation.rows, conv.padding.rows};
  const SlideRequest cols{taps[3], conv.stride.cols, conv.dilation.cols, conv.padding.cols};
  Sliding work = sliding_work(realigned(plan, in), out, axes, rows, cols, conv.groups);
  work.filter = axes.of<4>(realigned(plan, filter));
  if (axes.has_channels && !plan.machine.is_cpu && in.size() > 0) {
    const bool multiplies = in.dtype == filter.dtype && in.dtype != Dtype::f64 && in.element_bytes > 1;
    if (multiplies && in.element_bytes == 2 && add_group_products(plan, work, in.dtype, out.dtype)) return;
    if (multiplies && work.outputs >= 4 && work.outputs * work.inputs >= 16 &&
        add_conv_product(plan, work, in.dtype, out.dtype))
      return;
    if (add_depthwise(plan, work, in.dtype, out.dtype, filter.dtype)) return;
  }
  add_sliding(plan, in.dtype, out.dtype, filter.dtype, TapKind::filter, work);
}

/// With one `spatial` axis, the settings for rows leave them as they are.
inline void plan_conv(Plan& plan, const char* op, int spatial, const AnyOperand& in, const AnyOperand& filter,
                      const AnyOperand& out, const Conv2d& conv) {
  Dims shape = checked_channels(plan, op, spatial, in, filter, out, conv.groups);
  shape[in.rank() - 1] =
      SlideRequest{filter.extent(-1), conv.stride.cols, conv.dilation.cols, conv.padding.cols}.output_length(
          op, in.extent(-1));
  if (spatial == 2)
    shape[in.rank() - 2] =
        SlideRequest{filter.extent(-2), conv.stride.rows, conv.dilation.rows, conv.padding.rows}.output_length(
            op, in.extent(-2));
  demand_output(op, in, out, shape);
  if (out.size() > 0) add_conv(plan, {spatial, filter.rank() != spatial}, in, filter, out, conv);
}

TEGEL_PLAN void plan_conv1d(Plan& plan, const AnyOperand& in, const AnyOperand& filter, const AnyOperand& out,
                            const Conv1d& conv) {
  plan_conv(plan, "conv1d", 1, in, filter, out,
            Conv2d{{1, conv.stride}, {Padding(), conv.padding}, {1, conv.dilation}, conv.groups});
}

TEGEL_PLAN void plan_conv2d(Plan& plan, const AnyOperand& in, const AnyOperand& filter, const AnyOperand& out,
                            const Conv2d& conv) {
  plan_conv(plan, "conv2d", 2, in, filter, out, conv);
}

}  // namespace TEGEL_NAMESPACE::ops::detail
