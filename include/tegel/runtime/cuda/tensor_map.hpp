#pragma once

#include <cuda.h>

#include "tegel/base/hopper_hooks.hpp"
#include "tegel/runtime/cuda/backend.hpp"

namespace TEGEL_NAMESPACE::detail::cuda {

/// The runtime finds the driver's function, so that programs need not link libcuda.
inline void encode_box_map(const hooks::BoxMap& map, void* encoded) {
  static const auto encode = [] {
    void* found = nullptr;
    check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &found, 12000, cudaEnableDefault),
          "looking for TMA in the driver");
    if (found == nullptr) refuse<DeviceError>("this CUDA driver has no TMA descriptors; update it");
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(found);
  }();
  cuuint64_t extents[hooks::max_box_rank];
  cuuint64_t strides[hooks::max_box_rank];
  cuuint32_t box[hooks::max_box_rank];
  const cuuint32_t steps[hooks::max_box_rank] = {1, 1, 1, 1, 1};
  for (int axis = 0; axis < map.rank; ++axis) {
    extents[axis] = map.extents[axis];
    strides[axis] = map.strides[axis];
    box[axis] = axis < 2 ? map.box[axis] : 1;
  }
  const CUtensorMapDataType types[] = {CU_TENSOR_MAP_DATA_TYPE_UINT8, CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                       CU_TENSOR_MAP_DATA_TYPE_UINT32, CU_TENSOR_MAP_DATA_TYPE_UINT64};
  const CUtensorMapSwizzle swizzles[] = {CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_SWIZZLE_32B,
                                         CU_TENSOR_MAP_SWIZZLE_64B, CU_TENSOR_MAP_SWIZZLE_128B};
  const auto attempt = [&] {
    return encode(static_cast<CUtensorMap*>(encoded), types[__builtin_ctz(map.element_bytes)], map.rank, map.data,
                  extents, strides + 1, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                  swizzles[map.swizzle > 0 ? __builtin_ctz(map.swizzle / 16) : 0], CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                  CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  };
  CUresult result = attempt();
  // A host thread that has not used CUDA yet has no context.
  if (int device = 0; result == CUDA_ERROR_INVALID_CONTEXT && cudaGetDevice(&device) == cudaSuccess) {
    check(cudaSetDevice(device), "describing a tensor for TMA");
    result = attempt();
  }
  if (result != CUDA_SUCCESS) {
    refuse<DeviceError>("the CUDA driver refuses a TMA descriptor, with error ", static_cast<Index>(result));
  }
  // Drivers up to CUDA 13.1 set a bit for small tensors with which newer GPUs can fault.
  Index bytes = map.element_bytes;
  for (int axis = 0; axis < map.rank; ++axis) bytes += (map.extents[axis] - 1) * map.strides[axis];
  if (int driver = 0; bytes < 128 << 10 && cudaDriverGetVersion(&driver) == cudaSuccess && driver <= 13010) {
    static_cast<std::uint64_t*>(encoded)[1] &= ~(std::uint64_t{1} << 21);
  }
}

inline const bool offers_box_maps = (hooks::encode_box_map = encode_box_map, true);

}  // namespace TEGEL_NAMESPACE::detail::cuda
