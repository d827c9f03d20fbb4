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

  /// The tiles of `width` keys that queries before `end` see.
  TEGEL_FN int key_tiles(Index end, Index keys, int width) const {
    return static_cast<int>(ceil_div(causal ? min(end, keys) : keys, width));
  }

  /// Hides the keys that do not exist, or that come too late, in the tile of scores that starts at (query, key).
  template <Scope S, class Scores>
  TEGEL_FN void mask(const S& scope, Scores& scores, Index query, Index key, Index keys) const {
    const auto existing = static_cast<int>(min(keys - key, Scores::cols));
    const auto lead = static_cast<int>(causal ? min(query - key, Scores::cols) : Scores::cols);
    for_each(scope, scores, [&](float& score, int row, int col) {
      if (col >= existing || col > row + lead) score = -NumericLimits<float>::infinity();
    });
  }
};

/// Where a query's head finds its keys or values, in a tensor of this shape: heads come in groups, and one batch may
/// serve all.
TEGEL_FN Coord<2> head_in(const Coord<4>& shape, Index batch, Index head, Index heads) {
  const unsigned group = static_cast<unsigned>(heads) / static_cast<unsigned>(shape[1]);
  return Coord<2>(shape[0] > 1 ? batch : 0, static_cast<unsigned>(head) / group);
}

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
    // One multiply-add takes the scaled peak off a score. The rounding of that product is common to a row, and cancels,
    // as long as it is small. So a large peak is taken off first, unscaled.
    const auto is_large = [=](float peak) { return abs(peak * factor) > 0x1p16F; };
    const auto before = [=](float peak) { return is_large(peak) ? peak : 0; };
    const auto after = [=](float peak) { return is_large(peak) ? 0 : peak * factor; };
    bool any_is_large = false;
    static_cast<void>(elementwise([&](float peak) { return any_is_large |= is_large(peak); }, peaks));
    if (any_is_large)
      scores = elementwise([=](float score, float peak) { return score - before(peak); }, scores, peaks);
    const Rows decay = elementwise(
        [=](float old, float now) {
          return fast_exp2(fma(before(old) - before(now), factor, after(old) - after(now)));
        },
        peaks_, peaks);
    scores = elementwise([=](float score, float offset) { return fast_exp2(fma(score, factor, -offset)); }, scores,
                         elementwise(after, peaks));
    sums_ = elementwise([](float old, float by, float more) { return old * by + more; }, sums_, decay,
                        reduce_rows(scope, scores));
    peaks_ = peaks;
    return decay;
  }

  /// A row that saw no key gets zeros.
  TEGEL_FN Rows reciprocals() const {
    return elementwise([](float sum) { return sum == 0 ? 0 : 1 / sum; }, sums_);
  }

 private:
  Rows peaks_;
  Rows sums_{};
};

}  // namespace TEGEL_NAMESPACE::ops::detail
