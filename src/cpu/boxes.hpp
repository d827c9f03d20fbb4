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

/// Moves on to a box's next row.
inline void advance(const hooks::BoxMap& map, Index* at) {
  int axis = 1;
  for (; map.windows.stride[0] > 0 && axis < 3; ++axis) {
    at[axis] += map.windows.stride[2 - axis];
    if (at[axis] < Index{map.extents[axis]} + map.windows.last[2 - axis]) return;
    at[axis] = map.windows.first[2 - axis];
  }
  ++at[axis];
}

/// Calls f(shared, global, bytes) for each 16-byte unit of a box, of which the first `bytes` lie inside the tensor.
template <class F>
void for_each_unit(const hooks::Box& box, F f) {
  const hooks::BoxMap& map = *box.map;
  const Index row_bytes = Index{map.box[0]} * map.element_bytes;
  const Index first = Index{box.origin[0]} * map.element_bytes;
  const Index end = Index{map.extents[0]} * map.element_bytes;
  Index corner[hooks::max_box_rank];
  std::copy_n(box.origin, hooks::max_box_rank, corner);
  for (int row = 0; row < map.box[1]; ++row, advance(map, corner)) {
    bool is_inside = true;
    Index offset = 0;
    for (int axis = 1; axis < map.rank && is_inside; ++axis) {
      const Index at = corner[axis] + (axis < 3 ? box.tap[2 - axis] : 0);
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

inline int element_bytes(hooks::MatrixElement element) {
  constexpr int bytes[] = {2, 2, 1, 1, 4};
  return bytes[static_cast<int>(element)];
}

/// Element (index, k) of an operand with elements of `bytes` bytes.
inline const unsigned char* element_of(const hooks::SharedMatrix& matrix, int bytes, int index, int k) {
  const int line = matrix.transposed ? k : index;
  const int along = (matrix.transposed ? index : k) * bytes;
  const int offset = line / 8 * matrix.stride_bytes + line % 8 * matrix.swizzle +
                     along / matrix.swizzle * matrix.leading_bytes + along % matrix.swizzle;
  return swizzled(static_cast<const unsigned char*>(matrix.start) + offset, matrix.swizzle);
}

}  // namespace tegel::cpu
