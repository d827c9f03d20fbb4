#pragma once

#include "tegel/ops/matmul/matmul.hpp"
#include "tegel/ops/sliding/halo_kernels.hpp"
#include "tegel/ops/sliding/options.hpp"
#include "tegel/ops/sliding/unfold_kernel.hpp"
#include "tegel/ops/transpose/transpose.hpp"

namespace TEGEL_NAMESPACE::ops {
namespace detail {

TEGEL_PLAN void plan_conv1d(Plan& plan, const AnyOperand& in, const AnyOperand& filter, const AnyOperand& out,
                            const Conv1d& conv);
TEGEL_PLAN void plan_conv2d(Plan& plan, const AnyOperand& in, const AnyOperand& filter, const AnyOperand& out,
                            const Conv2d& conv);

template <class Filter>
constexpr bool may_have_channels(int spatial) {
  if constexpr (Viewable<const Filter>) return Filter::rank != spatial;
  return true;
}

template <int Spatial, class In, class Filter, class Output, class More = Kernels<>, class Planner, class F>
TEGEL_LAUNCHES void run_conv(Queue& q, const char* op, const AnyLayout& out, Index groups, const Planner& planner,
                             [[maybe_unused]] const F& f) {
  using Sliders = SlidingKernels<In, Output, Filter>;
  using T = typename Sliders::T;
  using Out = typename Sliders::Out;
  using Weight = typename Sliders::F;
  using Epilogue = std::conditional_t<std::is_same_v<F, NoState>, NoState, ChannelEpilogue<F>>;
  constexpr bool has_channels = may_have_channels<Filter>(Spatial);
  constexpr bool multiplies = has_channels && std::is_same_v<T, Weight> && (Half<T> || std::is_same_v<T, float>);
  constexpr bool warpgroups = multiplies && builds_mma_async && Half<T>;
  using Operand = std::conditional_t<multiplies, T, float>;
  using Products = MatmulKernels<Precision::full, warpgroups, Operand, Out, Epilogue, true, false>;
  using All = Kernels<
      More, typename Sliders::template OverPlanes<TapKind::filter, Epilogue>, SlideStaged<T, Out, Weight, Epilogue>,
      KernelsIf<sizeof(T) <= 4, SlideProducts<T, Out, Weight, Epilogue>>,
      KernelsIf<has_channels, SlideChannels<T, Out, Weight, 1, 7, 4, 1, Epilogue>,
                SlideChannels<T, Out, Weight, 2, 7, 4, 1, Epilogue>>,
      KernelsIf<multiplies, typename Products::on_gpu, UnfoldWindows<Operand>, GpuPermuteKernels<Operand, Operand>>,
      KernelsIf<multiplies && Half<T>,
                MultiplyGroups<std::conditional_t<Half<T>, T, f16>, Out, GroupProducts::pixels, 32, Epilogue>>>;
  const Machine machine = machine_of<warpgroups>(q);
  if constexpr (std::is_same_v<F, NoState>) {
    run_plan<All>(q, op, machine, planner);
  } else {
    const auto extent = [&](int axis) { return axis >= -out.rank() ? out.extent(axis) : 1; };
    run_plan<All>(
        q, op, machine, planner,
        Epilogue{f, groups, extent(-1 - Spatial) / max(groups, 1), Spatial == 2 ? extent(-2) : 1, extent(-1)});
  }
}

}  // namespace detail

// Convolution as in PyTorch: the filter is not flipped, and the padding is zeros. All tensors are floating-point, with
// any strides. Sums are f32, or f64 for an f64 input. `epilogue(sum)`, `epilogue(sum, channel)` or
// `epilogue(sum, image, channel, row, col)` gives the value to store, and may read that same element of the output.

/// A filter of shape (size) goes over each row of (..., length). One of (outputs, inputs / groups, size) takes
/// (..., inputs, length) to (..., outputs, `conv.output_length(length, size)`).
template <TensorLike In, TensorLike Filter, TensorLike Out, class Epilogue = kit::NoState>
TEGEL_LAUNCHES void conv1d(Queue& q, const In& in, const Filter& filter, const Out& out, const Conv1d& conv = {},
                           const Epilogue& epilogue = {}) {
  const auto planner = [&](kit::Plan& plan) { detail::plan_conv1d(plan, in, filter, kit::output_operand(out), conv); };
  detail::run_conv<1, In, Filter, Out>(q, "conv1d", out.layout(), conv.groups, planner, epilogue);
}

/// A filter of shape (height, width) goes over each plane of (..., rows, cols). One of (outputs, inputs / groups,
/// height, width) takes (..., inputs, rows, cols) to (..., outputs) and `conv.output_shape`.
template <TensorLike In, TensorLike Filter, TensorLike Out, class Epilogue = kit::NoState>
TEGEL_LAUNCHES void conv2d(Queue& q, const In& in, const Filter& filter, const Out& out, const Conv2d& conv = {},
                           const Epilogue& epilogue = {}) {
  const auto planner = [&](kit::Plan& plan) { detail::plan_conv2d(plan, in, filter, kit::output_operand(out), conv); };
  detail::run_conv<2, In, Filter, Out>(q, "conv2d", out.layout(), conv.groups, planner, epilogue);
}

}  // namespace TEGEL_NAMESPACE::ops

#ifdef TEGEL_INLINE_PLANS
#include "tegel/ops/sliding/conv_plan.hpp"
#endif
