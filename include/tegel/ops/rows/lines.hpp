#pragma once

#include <optional>

#include "tegel/ops/elementwise/elementwise.hpp"
#include "tegel/ops/rows/cpu_short_kernel.hpp"
#include "tegel/ops/rows/gpu_kernel.hpp"
#include "tegel/ops/rows/held_kernel.hpp"
#include "tegel/ops/rows/merge_kernel.hpp"
#include "tegel/ops/rows/short_kernel.hpp"

// What the calls of softmax and the norms share.
namespace TEGEL_NAMESPACE::ops {

struct Norm {
  /// How many of the last axes are normalised together; by default, as many as the weight has, or 1.
  std::optional<Index> axes{};
  double epsilon = 1e-5;
};

namespace detail {

/// The template arguments of an op's kernels.
struct LineTypes {
  Dtype in;
  Dtype out;
  Dtype weight;
  LineKind kind;

  Index number_bytes() const { return bytes_of(computed_dtype(in)); }
};

/// An address in elements.
inline Index place_of(const void* data, Dtype dtype) { return reinterpret_cast<std::intptr_t>(data) / bytes_of(dtype); }

TEGEL_PLAN void plan_softmax(Plan& plan, const char* op, LineKind kind, const AnyOperand& in, const AnyOperand& out,
                             Index axis);

/// Layer norm is `centred`, and RMS norm is not. A bias needs a weight.
TEGEL_PLAN void plan_norm(Plan& plan, const char* op, bool centred, const AnyOperand& in, const MaybeOperand& weight,
                          const MaybeOperand& bias, const AnyOperand& out, const Norm& norm);

/// Those that take lines of any length and stride, in one pass or in pieces.
template <class T, class Out, class Weight, int Kind>
using PassKernels = Kernels<StagedLines<T, Out, Weight, Kind>, DirectLines<T, Out, Weight, Kind, false>,
                            DirectLines<T, Out, Weight, Kind, true>, BatchedLines<T, Out, Weight, Kind>,
                            MergePieces<Computed<T>, Kind>>;

template <class T, class Out, class Weight, LineKind Which, int Kind = static_cast<int>(Which)>
struct LineKernels {
  static_assert(Floating<T> && Floating<Out>, "softmax and the norms need floating-point elements");
  template <Holding How, int Run = 1>
  using Held = HeldLines<T, Out, Weight, Kind, static_cast<int>(How), Run, general_runs(How, Run, sizeof(T))>;
  using type = Kernels<
      PassKernels<T, Out, Weight, Kind>, Held<Holding::along>, Held<Holding::along, run_length(sizeof(T), sizeof(Out))>,
      KernelsIf<Which != LineKind::norm, Held<Holding::across>>, ShortLines<T, Out, Weight, Kind, short_elements>>;
};

}  // namespace detail
}  // namespace TEGEL_NAMESPACE::ops

#ifdef TEGEL_INLINE_PLANS
#include "tegel/ops/rows/plan.hpp"
#endif
