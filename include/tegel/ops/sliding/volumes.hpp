#pragma once

#include "tegel/ops/sliding/conv.hpp"

// Convolution and pooling over three axes, by the kernels for two.
namespace TEGEL_NAMESPACE::ops {

struct Conv3d {
  detail::PerVolumeAxis<Index> stride = 1;
  detail::PerVolumeAxis<Padding> padding = 0;
  detail::PerVolumeAxis<Index> dilation = 1;
  Index groups = 1;

  /// The outputs of a volume of this shape, under a filter of `size`.
  Coord<3> output_shape(const Coord<3>& volume, const Coord<3>& size) const {
    return detail::slid_shape<&detail::SlideRequest::output_length>("conv3d", volume, size, *this);
  }
};

struct Pool3d {
  detail::PerVolumeAxis<Index> size = 1;
  detail::PerVolumeAxis<Index> stride = 1;
  detail::PerVolumeAxis<Padding> padding = 0;
  PoolKind kind = PoolKind::average;
  detail::PerVolumeAxis<Index> dilation = 1;

  /// The outputs of a volume of this shape.
  Coord<3> output_shape(const Coord<3>& volume) const {
    return detail::slid_shape<&detail::SlideRequest::pooled_length>("pool3d", volume, size, *this);
  }
};

namespace detail {

TEGEL_PLAN void plan_conv3d(Plan& plan, const AnyOperand& in, const AnyOperand& filter, const AnyOperand& out,
                            const Conv3d& conv);
TEGEL_PLAN void plan_pool3d(Plan& plan, const AnyOperand& in, const AnyOperand& out, const Pool3d& pool);

}  // namespace detail

/// A filter of rank 3 goes over each volume of (..., planes, rows, cols). One of (outputs, inputs / groups) and those
/// three takes (..., inputs, planes, rows, cols) to (..., outputs) and `conv.output_shape`.
template <TensorLike In, TensorLike Filter, TensorLike Out>
TEGEL_LAUNCHES void conv3d(Queue& q, const In& in, const Filter& filter, const Out& out, const Conv3d& conv = {}) {
  using namespace detail;
  using T = typename In::value_type;
  using Weight = typename Filter::value_type;
  using Copies = Kernels<PermuteKernels<T, T>, MapKernels<T, T, MapRule::fill>, MapKernels<Weight, Weight>>;
  run_conv<3, In, Filter, Out, Copies>(
      q, "conv3d", out.layout(), conv.groups,
      [&](Plan& plan) { plan_conv3d(plan, in, filter, output_operand(out), conv); }, NoState{});
}

/// Pools over the last three axes, as `pool2d` does over two.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void pool3d(Queue& q, const In& input, const Out& output, const Pool3d& pool) {
  using namespace detail;
  using Between = AnyTensor<Computed<typename In::value_type>>;
  run_plan<Kernels<typename SlidingKernels<In, Between>::plane_pooling,
                   typename SlidingKernels<Between, Out>::plane_pooling>>(
      q, "pool3d", machine_of(q), [&](Plan& plan) { plan_pool3d(plan, input, output_operand(output), pool); });
}

}  // namespace TEGEL_NAMESPACE::ops

#ifdef TEGEL_INLINE_PLANS
#include "tegel/ops/sliding/volume_plan.hpp"
#endif
