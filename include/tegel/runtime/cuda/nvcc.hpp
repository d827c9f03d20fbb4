#pragma once

#include <cuda_runtime.h>

#include "tegel/arch/cuda/entry.hpp"
#include "tegel/runtime/cuda/launch.hpp"

// Kernels that nvcc builds into the program. Nothing else of the back end needs nvcc or CUDA's runtime.
namespace TEGEL_NAMESPACE::detail::cuda {

/// The handle that `cudaGetKernel` gives would serve every context, but the driver refuses that of CUDA 12.6.
inline CUfunction built_in_kernel(const void* function) {
  CUfunction kernel = nullptr;
  const cudaError_t status = cudaGetFuncBySymbol(&kernel, function);
  if (status == cudaSuccess) return kernel;
  cudaGetLastError();  // so that the program's own calls are not blamed
  const bool unbuilt = status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction;
  refuse<DeviceError>("CUDA failed while loading a kernel: ", cudaGetErrorString(status),
                      unbuilt ? "; build for this GPU's architecture" : "");
}

struct Launches {
  static constexpr DeviceKind kind = DeviceKind::cuda;
  using Queue = StreamBackend;

  template <class Call, int MaxThreads, int MinBlocks, bool Dependent>
  static Entry& entry() {
    static Entry one(built_in_kernel,
                     reinterpret_cast<const void*>(arch::entry<Call, MaxThreads, MinBlocks, Dependent>), Dependent);
    return one;
  }
};

/// A driver that is older than the toolkit may have GPUs, but cannot run these kernels.
inline const bool states_its_need = (least_driver_version = CUDART_VERSION / 1000 * 1000) > 0;

}  // namespace TEGEL_NAMESPACE::detail::cuda
