#pragma once

#include "tegel/base/index.hpp"

namespace TEGEL_NAMESPACE::detail {

/// The most elements, and the widest span of offsets, that a layout may have. It leaves room for the element's size.
inline constexpr Index max_elements = Index{1} << 56;

/// a * b for a, b >= 0, or more than `max_elements` where the product is.
TEGEL_FN constexpr Index capped_product(Index a, Index b) {
  if ((a | b) >> 28 == 0) return a * b;
  return b != 0 && a > max_elements / b ? max_elements + 1 : a * b;
}

/// Whether no extent is negative, and the size and the span of offsets are within `max_elements`.
TEGEL_FN constexpr bool is_addressable(const Index* shape, const Index* strides, int rank) {
  Index size = 1;
  Index span = 0;
  for (int i = 0; i < rank; ++i) {
    if (shape[i] < 0 || strides[i] == INT64_MIN) return false;
    if (shape[i] == 0) continue;
    size = capped_product(size, shape[i]);
    span += capped_product(shape[i] - 1, strides[i] < 0 ? -strides[i] : strides[i]);
    if (size > max_elements || span > max_elements) return false;
  }
  return true;
}

/// What follows a shape in the refusal of one that is not addressable.
TEGEL_FN constexpr const char* unaddressable() {
  return " is negative or overflows: extents must be 0 or more, and sizes and offsets at most 2^56";
}

/// Writes the strides of a shape without gaps. They mean nothing where the shape is not addressable.
TEGEL_FN constexpr void packed_strides(const Index* shape, int rank, bool last_fastest, Index* strides) {
  std::uint64_t step = 1;
  for (int i = 0; i < rank; ++i) {
    const int axis = last_fastest ? rank - 1 - i : i;
    strides[axis] = static_cast<Index>(step);
    step *= static_cast<std::uint64_t>(shape[axis]);
  }
}

}  // namespace TEGEL_NAMESPACE::detail
