#pragma once

#include "tegel/ops/rows/rules.hpp"
#include "tegel/ops/segments/segments.hpp"

// The gradient of cross entropy is a softmax, less 1 at the label. The kernels of softmax do the most of that, in one
// pass; these come before and after them, with a thread for each row.
namespace TEGEL_NAMESPACE::ops::detail {

struct LossWork {
  Untyped<2> logits;
  Integers labels;
  Index ignored;
  /// Null, or the caller's.
  Untyped<1> factors;
  /// For each row: the label's logit, and the gradient's factor.
  float* picked;
  float* weights;
  Untyped<1> losses;
  /// Null, or with rows that have no gaps.
  Untyped<2> gradient;

  TEGEL_FN bool counts(Index label) const { return label != ignored && label >= 0 && label < logits.shape[1]; }
};

inline constexpr KernelTemplate pick_labels{"PickLabels", 1, 0, "tegel/ops/training/loss_kernels.hpp"};

template <class T>
struct PickLabels {
  static constexpr KernelId id = pick_labels(dtype_of<T>);
  static constexpr LaunchOptions options{};

  TEGEL_FN void operator()(Thread t, const LossWork& work) const {
    const Index row = t.global.x;
    const Index label = work.labels(row);
    const bool counts = work.counts(label);
    const float factor = work.factors.data != nullptr ? work.factors.as<Tensor<const float, Strided<dyn>>>()(row) : 1;
    work.picked[row] =
        counts ? static_cast<float>(work.logits.as<Tensor<const T, Strided<dyn, dyn>>>()(row, label)) : 0;
    work.weights[row] = counts ? factor : 0;
  }
};

inline constexpr KernelTemplate finish_losses{"FinishLosses", 1, 0, "tegel/ops/training/loss_kernels.hpp"};

template <class T>
struct FinishLosses {
  static constexpr KernelId id = finish_losses(dtype_of<T>);
  static constexpr LaunchOptions options{};

  TEGEL_FN void operator()(Thread t, const LossWork& work, const Lines& lines) const {
    const Index row = t.global.x;
    const Index label = work.labels(row);
    const Summary<float> total = lines.total<float>(row);
    const float loss = work.counts(label) ? total.centre - work.picked[row] + tegel::log(total.spread) : 0;
    work.losses.as<Tensor<float, Strided<dyn>>>()(row) = loss;
    if (work.gradient.data != nullptr && work.counts(label))
      work.gradient.as<Tensor<T, Strided<dyn, dyn>>>()(row, label) = T(tegel::expm1(-loss) * work.weights[row]);
    require(t, work.counts(label) || label == work.ignored, "row", row, "has label", label, "but there are",
            work.logits.shape[1], "classes");
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
