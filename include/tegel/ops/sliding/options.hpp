#pragma once

#include "tegel/ops/elementwise/elementwise.hpp"
#include "tegel/ops/sliding/pool_kernel.hpp"
#include "tegel/ops/sliding/product_kernel.hpp"
#include "tegel/ops/sliding/row_kernels.hpp"
#include "tegel/ops/sliding/window.hpp"

// What convolution and pooling are asked for, and the plans and kernels that answer.
namespace TEGEL_NAMESPACE::ops {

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
    return detail::slid_shape<&detail::SlideRequest::output_length>("conv2d", plane, size, *this);
  }
};

/// What a window gives. Padding counts as zeros, also in an average's divisor; `max` ignores it.
enum class PoolKind { average, sum, max };

struct Pool1d {
  Index size = 1;
  Index stride = 1;
  Padding padding{};
  PoolKind kind = PoolKind::average;
  Index dilation = 1;

  /// The outputs of a row of `length` inputs.
  Index output_length(Index length) const {
    return detail::SlideRequest{size, stride, dilation, padding}.pooled_length("pool1d", length);
  }
};

struct Pool2d {
  detail::PerAxis<Index> size = 1;
  detail::PerAxis<Index> stride = 1;
  detail::PerAxis<Padding> padding = 0;
  PoolKind kind = PoolKind::average;
  detail::PerAxis<Index> dilation = 1;

  /// The outputs of a plane of this shape.
  Coord<2> output_shape(const Coord<2>& plane) const {
    return detail::slid_shape<&detail::SlideRequest::pooled_length>("pool2d", plane, size, *this);
  }
};

namespace detail {

TEGEL_PLAN void plan_pool1d(Plan& plan, const AnyOperand& in, const AnyOperand& out, const Pool1d& pool);
TEGEL_PLAN void plan_pool2d(Plan& plan, const AnyOperand& in, const AnyOperand& out, const Pool2d& pool);

template <class Input, class Output, class Filter = Input>
struct SlidingKernels {
  using T = typename Input::value_type;
  using Out = typename Output::value_type;
  using F = typename Filter::value_type;
  static_assert(Floating<T> && Floating<Out>, "convolution and pooling need floating-point elements");

  template <TapKind Kind, class Epilogue = NoState>
  using OverPlanes = Kernels<SlideStrips<T, Out, F, static_cast<int>(Kind), Epilogue>,
                             SlideDirect<T, Out, F, static_cast<int>(Kind), Epilogue>>;

  using plane_pooling = Kernels<OverPlanes<TapKind::sum>, OverPlanes<TapKind::max>, PoolSeparable<T, Out, false>,
                                PoolSeparable<T, Out, true>>;
  using row_pooling = Kernels<plane_pooling, PoolStaged<T, Out, false>, PoolStaged<T, Out, true>,
                              PoolDirect<T, Out, false>, PoolDirect<T, Out, true>>;
};

}  // namespace detail
}  // namespace TEGEL_NAMESPACE::ops

#ifdef TEGEL_INLINE_PLANS
#include "tegel/ops/sliding/plan.hpp"
#endif
