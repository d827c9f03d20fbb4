#pragma once

#include "tegel/base/hopper_hooks.hpp"
#include "tegel/runtime/cuda/backend.hpp"

namespace TEGEL_NAMESPACE::detail::cuda {

inline void encode_box_map(const Device& device, const hooks::BoxMap& map, void* encoded) {
  const OnDevice here(static_cast<int>(std::strtol(device.id.c_str() + sizeof "cuda:" - 1, nullptr, 10)));
  cuuint64_t extents[hooks::max_box_rank];
  cuuint64_t strides[hooks::max_box_rank];
  cuuint32_t box[hooks::max_box_rank];
  cuuint32_t steps[hooks::max_box_rank] = {1, 1, 1, 1, 1};
  for (int axis = 0; axis < map.rank; ++axis) {
    extents[axis] = map.extents[axis];
    strides[axis] = map.strides[axis];
    box[axis] = axis < 2 ? map.box[axis] : 1;
  }
  // The type matters only to `add_async`.
  const CUtensorMapDataType types[] = {CU_TENSOR_MAP_DATA_TYPE_UINT8, CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                       CU_TENSOR_MAP_DATA_TYPE_FLOAT32, CU_TENSOR_MAP_DATA_TYPE_UINT64};
  const CUtensorMapSwizzle swizzles[] = {CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_SWIZZLE_32B,
                                         CU_TENSOR_MAP_SWIZZLE_64B, CU_TENSOR_MAP_SWIZZLE_128B};
  const auto encode = [&](auto function, auto... walk) {
    check(function(static_cast<CUtensorMap*>(encoded),
                   map.rounds_to_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : types[__builtin_ctz(map.element_bytes)],
                   map.rank, map.data, extents, strides + 1, walk..., steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                   swizzles[map.swizzle > 0 ? __builtin_ctz(map.swizzle / 16) : 0], CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                   CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
          "describing a tensor for TMA");
  };
  if (const hooks::Im2col& windows = map.windows; windows.stride[0] > 0) {
    const int first[] = {windows.first[1], windows.first[0]};
    const int last[] = {windows.last[1], windows.last[0]};
    steps[1] = windows.stride[1];
    steps[2] = windows.stride[0];
    encode(driver().cuTensorMapEncodeIm2col, +first, +last, box[0], box[1]);
  } else {
    encode(driver().cuTensorMapEncodeTiled, +box);
  }
  // Drivers up to CUDA 13.1 set a bit for small tensors with which newer GPUs can fault.
  Index bytes = map.element_bytes;
  for (int axis = 0; axis < map.rank; ++axis) bytes += (map.extents[axis] - 1) * map.strides[axis];
  if (bytes < 128 << 10 && driver().version <= 13010) {
    static_cast<std::uint64_t*>(encoded)[1] &= ~(std::uint64_t{1} << 21);
  }
}

inline const bool offers_box_maps = (hooks::encode_box_map = encode_box_map, true);

}  // namespace TEGEL_NAMESPACE::detail::cuda
