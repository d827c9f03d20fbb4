#pragma once

#include <algorithm>
#include <cstdint>

#include "tegel/base/hopper_hooks.hpp"

// Where TMA and wgmma find their bytes.
namespace tegel::cpu {

/// Where the hardware puts a byte of shared memory under a swizzle of 32, 64 or 128 bytes, or of 0 for none.
template <class Byte>
Byte* swizzled(Byte* address, int swizzle) {
  const auto bits = reinterpret_cast<std::uintptr_t>(address);
  return swizzle == 0 ? address : reinterpret_cast<Byte*>(bits ^ (bits >> 3 & (swizzle - 16)));
}

/// Calls f(shared, global, bytes) for each 16-byte unit of a box, of which the first `bytes` lie inside the tensor.
template <class F>
void for_each_unit(const hooks::Box& box, F f) {
  const hooks::BoxMap& map = *box.map;
  const Index row_bytes = Index{map.box[0]} * map.element_bytes;
  const Index first = Index{box.origin[0]} * map.element_bytes;
  const Index end = Index{map.extents[0]} * map.element_bytes;
  for (int row = 0; row < map.box[1]; ++row) {
    bool is_inside = true;
    Index offset = 0;
    for (int axis = 1; axis < map.rank && is_inside; ++axis) {
      const Index at = Index{box.origin[axis]} + (axis == 1 ? row : 0);
      is_inside = 0 <= at && at < map.extents[axis];
      if (is_inside) offset += at * map.strides[axis];
    }
    for (Index byte = 0; byte < row_bytes; byte += 16) {
      const Index inside = is_inside && first + byte >= 0 ? std::clamp<Index>(end - first - byte, 0, 16) : 0;
      f(swizzled(box.shared + row * row_bytes + byte, map.swizzle),
        inside > 0 ? map.data + offset + first + byte : nullptr, static_cast<std::size_t>(inside));
    }
  }
}

void copy_to_shared(const hooks::Box& box);

inline int element_bytes(hooks::MatrixElement element) { return element <= hooks::MatrixElement::bf16 ? 2 : 1; }

/// Element (index, k) of an operand with elements of `bytes` bytes.
inline const unsigned char* element_of(const hooks::SharedMatrix& matrix, int bytes, int index, int k) {
  const int line = matrix.transposed ? k : index;
  const int along = (matrix.transposed ? index : k) * bytes;
  const int offset = line / 8 * matrix.stride_bytes + line % 8 * matrix.swizzle +
                     along / matrix.swizzle * matrix.leading_bytes + along % matrix.swizzle;
  return swizzled(static_cast<const unsigned char*>(matrix.start) + offset, matrix.swizzle);
}

}  // namespace tegel::cpu
