#pragma once

#include "tegel/ops/rows/channel_kernels.hpp"
#include "tegel/ops/rows/lines.hpp"

namespace TEGEL_NAMESPACE::ops {

/// Each tensor has a float for each channel; for an input of doubles, a double.
struct BatchNorm {
  std::optional<kit::AnyOperand> weight{}, bias{};
  /// In training they get the batch's own, if they are given. Otherwise they are read.
  std::optional<kit::AnyOperand> mean{}, variance{};
  bool is_training = true;
  double epsilon = 1e-5;
};

namespace detail {

TEGEL_PLAN void plan_batch_norm(Plan& plan, const AnyOperand& in, const AnyOperand& out, const BatchNorm& norm);

}  // namespace detail

/// Normalises each channel, which axis 1 counts, over all other axes. `out` has the shape and the type of `in`, and may
/// be `in` itself.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void batch_norm(Queue& q, const In& in, const Out& out, const BatchNorm& norm = {}) {
  using namespace detail;
  using T = typename In::value_type;
  static_assert(Floating<T>, "batch_norm needs floating-point elements");
  constexpr auto kind = static_cast<int>(LineKind::norm);
  using All = Kernels<PassKernels<T, T, T, kind>, MapChannels<Computed<T>>, ApplyChannelMaps<T, 1>,
                      ApplyChannelMaps<T, 16 / sizeof(T)>, MapKernels<T, T>>;
  run_plan<All>(q, "batch_norm", machine_of(q),
                [&](Plan& plan) { plan_batch_norm(plan, in, output_operand(out), norm); });
}

}  // namespace TEGEL_NAMESPACE::ops

#ifdef TEGEL_INLINE_PLANS
#include "tegel/ops/rows/batch_plan.hpp"
#endif
