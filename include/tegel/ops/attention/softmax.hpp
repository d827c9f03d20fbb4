#pragma once

#include "tegel/kernel/copy/copy.hpp"
#include "tegel/kernel/fragment/along_lines.hpp"
#include "tegel/kernel/hopper/mma_async.hpp"
#include "tegel/plan/kit.hpp"
#include "tegel/tensor/tile.hpp"

// Attention takes one pass over the keys, with no matrix of scores in memory. Tensors are (batch, head, position,
// feature).
namespace TEGEL_NAMESPACE::ops::detail {

template <class T>
using Heads = Tensor<T, Strided<dyn, dyn, dyn, dyn>>;

struct AttentionRule {
  /// The scale times log2(e).
  float factor;
  bool causal;
  /// Where not negative, how many keys before its own a causal query sees. Only Hopper's kernel takes that.
  int window = -1;

  /// The tiles of `width` keys that queries before `end` see.
  TEGEL_FN int key_tiles(int end, int keys, int width) const {
    return ((causal ? min(end, keys) : keys) + width - 1) / width;
  }

  /// Hides the keys that come too late, or do not lie from `first` up to `end`, in the tile of scores that starts at
  /// (query, key).
  template <Scope S, class Scores>
  TEGEL_FN void mask(const S& scope, Scores& scores, int query, int key, int first, int end) const {
    const int last = end - 1 - key;
    const int lead = causal ? query - key : last;
    for_each(scope, scores, [&](float& score, int row, int col) {
      if (col < first - key || col > min(row + lead, last)) score = -NumericLimits<float>::infinity();
    });
  }
};

// One multiply-add takes the scaled peak off a score. The rounding of that product is common to a row, and cancels, as
// long as it is small. So a large peak is taken off first, unscaled.
TEGEL_FN bool is_large(float peak, float factor) { return abs(peak * factor) > 0x1p16F; }
TEGEL_FN float taken_first(float peak, float factor) { return is_large(peak, factor) ? peak : 0; }
TEGEL_FN float taken_scaled(float peak, float factor) { return is_large(peak, factor) ? 0 : peak * factor; }

/// What sums under an `old` peak must be multiplied by.
TEGEL_FN float decay_between(float old, float peak, float factor) {
  return fast_exp2(fma(taken_first(old, factor) - taken_first(peak, factor), factor,
                       taken_scaled(old, factor) - taken_scaled(peak, factor)));
}

/// The natural logarithm of a row's sum of 2^(factor score); -inf for one that saw no key.
TEGEL_FN float log_sum_exp_of(float peak, float sum, float factor) {
  return sum == 0 ? -NumericLimits<float>::infinity() : 0.693147181F * (peak * factor + tegel::log2(sum));
}

/// What each split of the keys gives for each query, which come first: its sums in `pitch` floats, and as its state the
/// peak of its scores and the total of its weights.
struct SplitKeys {
  float* sums;
  float* states;
  int splits;
  int pitch;
};

/// The softmax of rows that arrive a tile at a time.
template <class Scores>
class RunningSoftmax {
  using Rows = PerRow<float, Scores>;

 public:
  TEGEL_FN RunningSoftmax() : peaks_(elementwise([](float) { return NumericLimits<float>::lowest(); }, Rows{})) {}

  /// Turns each score into about 2^(factor (score - peak)), for a positive factor. Returns what the earlier ones must
  /// be multiplied by.
  template <Scope S>
  TEGEL_FN Rows add(const S& scope, Scores& scores, float factor) {
    const Rows peaks = elementwise([](float old, float most) { return max(old, most); }, peaks_,
                                   reduce_rows(scope, scores, [](float a, float b) { return max(a, b); }));
    bool any_is_large = false;
    static_cast<void>(elementwise([&](float peak) { return any_is_large |= is_large(peak, factor); }, peaks));
    if (any_is_large)
      scores = elementwise([=](float score, float peak) { return score - taken_first(peak, factor); }, scores, peaks);
    const Rows decay =
        elementwise([=](float old, float peak) { return decay_between(old, peak, factor); }, peaks_, peaks);
    scores = elementwise([=](float score, float offset) { return fast_exp2(fma(score, factor, -offset)); }, scores,
                         elementwise([=](float peak) { return taken_scaled(peak, factor); }, peaks));
    if constexpr (sums_late) {
      TEGEL_UNROLL
      for (int i = 0; i < Rows::count; ++i) {
        float chains[2] = {-0.0F, -0.0F};
        TEGEL_UNROLL
        for (int j = 0; j < Scores::ColSpread::held; ++j) chains[j % 2] += scores.held[i][j];
        sums_.held[i] = fma(sums_.held[i], decay.held[i], chains[0] + chains[1]);
      }
    } else {
      sums_ = elementwise([](float old, float by, float more) { return old * by + more; }, sums_, decay,
                          reduce_rows(scope, scores));
    }
    peaks_ = peaks;
    return decay;
  }

  /// Comes after the last `add`, and before all that follows here.
  template <Scope S>
  TEGEL_FN void finish([[maybe_unused]] const S& scope) {
    if constexpr (sums_late) {
      Scores shares{-0.0F};  // whose additions a compiler drops
      TEGEL_UNROLL
      for (int i = 0; i < Rows::count; ++i) shares.held[i][0] = sums_.held[i];
      sums_ = reduce_rows(scope, shares);
    }
  }

  /// A row that saw no key gets zeros.
  TEGEL_FN Rows reciprocals() const {
    return elementwise([](float sum) { return sum == 0 ? 0 : 1 / sum; }, sums_);
  }

  TEGEL_FN Rows log_sum_exp(float factor) const {
    return elementwise([=](float peak, float sum) { return log_sum_exp_of(peak, sum, factor); }, peaks_, sums_);
  }

  /// Leaves the first `count` rows of one split for MergeKeys, as queries from number `first` on.
  template <Scope S, class Sums>
  TEGEL_FN void keep(const S& scope, const Sums& sums, const SplitKeys& to, Index first, int count, int split) const {
    const Index start = first * to.splits + split;
    for_each(scope, sums, [&](float sum, int row, int col) {
      if (row < count) (to.sums + (start + row * to.splits) * Sums::cols)[col] = sum;
    });
    for_each(scope,
             elementwise(
                 [](float peak, float total) {
                   return Array<float, 2>{{peak, total}};
                 },
                 peaks_, sums_),
             [&](const Array<float, 2>& state, int row) {
               if (row < count) store_run(to.states + 2 * (start + row * to.splits), state);
             });
  }

 private:
  /// Where threads share a row, each sums only its own weights until `finish`.
  static constexpr bool sums_late = Rows::count < Scores::rows && Scores::ColSpread::exact;
  Rows peaks_;
  Rows sums_{};
};

}  // namespace TEGEL_NAMESPACE::ops::detail
