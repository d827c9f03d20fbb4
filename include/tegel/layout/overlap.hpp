#pragma once

#include "tegel/layout/any_layout.hpp"

// Whether two layouts, or two coordinates of one, reach the same memory.
namespace TEGEL_NAMESPACE::detail {

/// Asks whether a sum of terms `step * x`, each with 0 <= x <= most, can hit a range. That is a knapsack problem, so
/// the search has a budget; strides that come from slicing and permuting need a few steps.
class OffsetSums {
 public:
  /// Adds a term whose x runs from `least` to `most`.
  void add(Index step, Index least, Index most) {
    if (step < 0) return add(-step, -most, -least);
    base_ += step * least;
    if (step == 0 || least == most) return;
    int at = 0;
    while (at < count_ && terms_[at].step > step) ++at;
    if (at == count_ || terms_[at].step != step) {
      for (int i = count_++; i > at; --i) terms_[i] = terms_[i - 1];
      terms_[at] = {step, 0};
    }
    terms_[at].most += most - least;
  }

  /// Whether some sum lies in [low, high]. Also true when the budget runs out.
  bool may_hit(Index low, Index high) { return search(0, low - base_, high - base_); }

 private:
  struct Term {
    Index step;
    Index most;
  };

  bool search(int first, Index low, Index high) {  // NOLINT(misc-no-recursion): as deep as there are terms
    if (high < 0) return false;
    if (first == count_) return low <= 0;
    Index rest = 0;
    Index divisor = 0;
    for (int i = first; i < count_; ++i) {
      if (i > first) rest += terms_[i].step * terms_[i].most;
      for (Index other = terms_[i].step; other != 0;) divisor = std::exchange(other, divisor % other);
    }
    if (high / divisor * divisor < low) return false;
    const Term term = terms_[first];
    for (Index x = low > rest ? ceil_div(low - rest, term.step) : 0; x <= term.most && x <= high / term.step; ++x) {
      if (--budget_ < 0 || search(first + 1, low - x * term.step, high - x * term.step)) return true;
    }
    return false;
  }

  Term terms_[2 * max_rank] = {};
  int count_ = 0;
  Index base_ = 0;
  int budget_ = 100000;
};

/// Whether two coordinates of `layout` may share an offset.
inline bool may_repeat_offsets(const AnyLayout& layout) {
  if (layout.is_row_major()) return false;
  for (int first = 0; first < layout.rank(); ++first) {
    if (layout.extent(first) == 1) continue;
    OffsetSums differences;  // between two coordinates that first differ on this axis
    differences.add(layout.stride(first), 1, layout.extent(first) - 1);
    for (int axis = first + 1; axis < layout.rank(); ++axis) {
      differences.add(layout.stride(axis), 1 - layout.extent(axis), layout.extent(axis) - 1);
    }
    if (differences.may_hit(0, 0)) return true;
  }
  return false;
}

/// Whether elements of `a_size` bytes placed by `a` may share a byte with those that `b` places `distance` bytes on.
inline bool may_overlap(const AnyLayout& a, Index a_size, const AnyLayout& b, Index b_size, Index distance) {
  if (a.size() == 0 || b.size() == 0) return false;
  if ((a.max_offset() + 1) * a_size <= distance + b.min_offset() * b_size) return false;
  if (distance + (b.max_offset() + 1) * b_size <= a.min_offset() * a_size) return false;
  OffsetSums differences;
  for (int axis = 0; axis < a.rank(); ++axis) differences.add(a.stride(axis) * a_size, 0, a.extent(axis) - 1);
  for (int axis = 0; axis < b.rank(); ++axis) differences.add(-b.stride(axis) * b_size, 0, b.extent(axis) - 1);
  return differences.may_hit(distance - a_size + 1, distance + b_size - 1);
}

/// Where a tensor's elements lie.
struct Footprint {
  const void* address;
  Index element_bytes;
  const AnyLayout& layout;

  /// The stride along an axis, counted from the end, for a shape to which this is broadcast.
  Index stride_from_end(int axis) const {
    return axis > layout.rank() || layout.extent(-axis) == 1 ? 0 : layout.stride(-axis);
  }
};

/// Whether an input, broadcast to an output's shape, has each coordinate where the output has it.
inline bool is_in_place(const Footprint& output, const Footprint& input) {
  bool same = output.address == input.address && output.element_bytes == input.element_bytes;
  for (int axis = 1; same && axis <= output.layout.rank(); ++axis) {
    same = output.stride_from_end(axis) == input.stride_from_end(axis);
  }
  return same;
}

/// Refuses an output that may share a byte with another operand. `names()` gives "the output overlaps x".
template <class Names>
void refuse_overlap(const char* op, const Footprint& output, const Footprint& other, Names names) {
  const auto distance =
      reinterpret_cast<std::intptr_t>(other.address) - reinterpret_cast<std::intptr_t>(output.address);
  if (may_overlap(output.layout, output.element_bytes, other.layout, other.element_bytes, distance)) {
    refuse(op, ": ", names(), ", which starts ", distance, " bytes from it; give the output memory of its own");
  }
}

}  // namespace TEGEL_NAMESPACE::detail
