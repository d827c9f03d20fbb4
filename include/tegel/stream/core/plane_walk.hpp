#pragma once

#include "tegel/stream/core/share.hpp"
#include "tegel/stream/core/walk.hpp"

namespace TEGEL_NAMESPACE::detail::streams {

/// The offsets of a GPU thread's share that lies in one plane of an operand, as in a slice or a broadcast. After the
/// first they take no division, and so all of the share's loads can start together.
class PlaneWalk {
 public:
  template <class S>
  TEGEL_FN PlaneWalk(const Operand& operand, const S& share)
      : step_(operand.elements.stride), length_(static_cast<int>(operand.elements.extent)) {
    if (share.present == 0 || operand.elements.extent > INT32_MAX || 0 > share.first) return;
    const Operand::RowPosition first = operand.locate(share.first);
    suits_ = operand.planes.count() == 1 ||
             share.distance(31 - static_cast<int>(clz(share.present))) < first.left + first.rows_below * length_;
    at_ = {first.offset, static_cast<int>(first.left)};
    wrap_ = operand.rows.stride - length_ * step_;
    Index rows = share.gap;
    gap_columns_ = static_cast<int>(operand.elements.take(rows));
    gap_offset_ = rows * operand.rows.stride + gap_columns_ * step_;
  }

  /// Whether the share has elements, and they do lie in one plane. All else needs that.
  TEGEL_FN bool suits() const { return suits_; }

  TEGEL_FN Index offset() const { return at_.offset; }

  /// Whether runs of `width` elements are neighbours in memory, and all as aligned as the first.
  TEGEL_FN bool keeps_runs(int width) const { return step_ == 1 && ((wrap_ | length_ | at_.left) & (width - 1)) == 0; }

  /// Returns a run's offset, and moves on to the next.
  TEGEL_FN Index take_run() { return take(at_, gap_columns_, gap_offset_); }

  /// Calls f(k, offset) for the elements that exist.
  template <class S, class F>
  TEGEL_FN void visit(const S& share, F f) {
    TEGEL_UNROLL
    for (int run = 0; run < S::count; run += S::width) {
      Place element = at_;
      take_run();
      TEGEL_UNROLL
      for (int k = run; k < run + S::width; ++k) {
        const Index offset = take(element, 1, step_);
        if (share.has(k)) f(k, offset);
      }
    }
  }

 private:
  struct Place {
    Index offset;
    /// The elements of its row from there on.
    int left;
  };

  TEGEL_FN Index take(Place& place, int columns, Index offset) const {
    const Index before = place.offset;
    place.left -= columns;
    place.offset += place.left > 0 ? offset : offset + wrap_;
    place.left += place.left > 0 ? 0 : length_;
    return before;
  }

  Index step_;
  int length_;
  bool suits_ = false;
  Place at_{};
  /// From just past a row's end to the next row's start.
  Index wrap_ = 0;
  int gap_columns_ = 0;
  Index gap_offset_ = 0;
};

}  // namespace TEGEL_NAMESPACE::detail::streams
