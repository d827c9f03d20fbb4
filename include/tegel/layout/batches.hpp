#pragma once

#include <utility>

#include "tegel/arch/target.hpp"
#include "tegel/layout/coord.hpp"

namespace TEGEL_NAMESPACE::detail {

/// The outer axes that N tensors share, walked by one number in row-major order. Kernels take it by reference, so that
/// its tables stay among their arguments.
template <int N>
class Batches {
 public:
  /// Adds an axis inside those so far, and merges it with the last where all strides allow.
  void add(Index extent, const Coord<N>& strides) {
    if (extent == 1) return;
    count_ *= extent;
    bool merges = rank_ > 0;
    for (int i = 0; merges && i < N; ++i) merges = strides_[rank_ - 1][i] == strides[i] * extent;
    if (!merges) extents_[rank_++] = 1;
    extents_[rank_ - 1] *= extent;
    strides_[rank_ - 1] = strides;
  }

  /// Takes the innermost axis out again, for count() > 0; one of extent 1 if there is none.
  std::pair<Index, Coord<N>> take_innermost() {
    if (rank_ == 0) return {1, {}};
    count_ /= extents_[--rank_];
    return {extents_[rank_], strides_[rank_]};
  }

  TEGEL_FN Index count() const { return count_; }

  /// Where batch `number` starts in each tensor.
  TEGEL_FN Coord<N> offsets(Index number) const {
    Coord<N> offsets;
    const auto move = [&](int axis, Index steps) {
      unroll<N>([&](auto i) { offsets[i] += steps * strides_[axis][i]; });
    };
    TEGEL_NO_UNROLL
    for (int axis = rank_ - 1; axis > 0; number /= extents_[axis--]) move(axis, number % extents_[axis]);
    move(0, number);
    return offsets;
  }

 private:
  int rank_ = 0;
  Index count_ = 1;
  Index extents_[max_rank] = {};
  Coord<N> strides_[max_rank] = {};
};

/// `t` with its data moved on by `offset` elements.
template <class V>
TEGEL_FN V moved(const V& t, Index offset) {
  return V(t.data() + offset, t.layout());
}

}  // namespace TEGEL_NAMESPACE::detail
