#pragma once

#include "tegel/ops/elementwise/elementwise.hpp"
#include "tegel/ops/transpose/box_kernel.hpp"
#include "tegel/ops/transpose/cpu_kernel.hpp"

namespace TEGEL_NAMESPACE::ops {
namespace detail {

TEGEL_PLAN void plan_permute(Plan& plan, const char* op, const AnyOperand& in, const AnyOperand& out, const Dims& axes);
TEGEL_PLAN void plan_transpose(Plan& plan, const AnyOperand& in, const AnyOperand& out, Index first, Index second);

/// Larger elements move whole sectors anyway.
inline constexpr int most_tiled_bytes = 16;

template <class T, class Out>
using GpuPermuteKernels = Kernels<
    KernelsIf<sizeof(T) <= most_tiled_bytes, TransposeStaged<T, Out>, PermuteBoxes<T, Out>, TransposeFolded<T, Out>,
              GatherUnits<T, Out, 1>, GatherUnits<T, Out, run_length(sizeof(T), sizeof(Out))>>,
    MapRuns<T, Out, 0>>;

template <class T, class Out>
using PermuteKernels = Kernels<GpuPermuteKernels<T, Out>,
                               KernelsIf<sizeof(T) <= most_tiled_bytes, TransposeDirect<T, Out>>, MapRows<T, Out, 0>>;

}  // namespace detail

// These take any strides and any trivially copyable elements, which they convert to the output's type. The output must
// not overlap the input.

/// Axis i of `out` is axis `axes[i]` of `in`. A negative axis counts from the end.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void permute(Queue& q, const In& in, const Out& out, const Dims& axes) {
  kit::run_plan<detail::PermuteKernels<typename In::value_type, typename Out::value_type>>(
      q, "permute", kit::machine_of(q),
      [&](kit::Plan& plan) { detail::plan_permute(plan, "permute", in, kit::output_operand(out), axes); });
}

/// `in` with two axes swapped: by default the last two.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void transpose(Queue& q, const In& in, const Out& out, Index first = -2, Index second = -1) {
  kit::run_plan<detail::PermuteKernels<typename In::value_type, typename Out::value_type>>(
      q, "transpose", kit::machine_of(q),
      [&](kit::Plan& plan) { detail::plan_transpose(plan, in, kit::output_operand(out), first, second); });
}

}  // namespace TEGEL_NAMESPACE::ops

#ifdef TEGEL_INLINE_PLANS
#include "tegel/ops/transpose/plan.hpp"
#endif
