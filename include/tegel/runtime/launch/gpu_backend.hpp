#pragma once

#include "tegel/runtime/backend.hpp"

#ifdef __CUDACC__
#include "tegel/runtime/cuda/nvcc.hpp"
#elif defined(TEGEL_HOST_SIDE)
#include "tegel/runtime/cuda/host_side.hpp"
#elif defined(TEGEL_OPENCL)
#include "tegel/runtime/opencl/launch.hpp"
#endif

// The one back end beside the CPU for which this file's compiler builds kernels. `GpuBackend` has its `kind`, its
// `Queue`, and for each kernel an `entry` with `launch` and `occupancy`. The constants say whether there is one, and
// whether it may lack `blocks_make_progress`. They differ between compilers, so they have internal linkage.
namespace TEGEL_NAMESPACE::detail {

#ifdef TEGEL_LAUNCHES_CUDA
using GpuBackend = cuda::Launches;
constexpr bool may_lack_progress = false;
#elif defined(TEGEL_OPENCL)
using GpuBackend = opencl::Launches;
constexpr bool may_lack_progress = true;
#else
struct NoLaunches {
  static constexpr DeviceKind kind = DeviceKind::cpu;
  using Queue = hooks::Backend;
  template <class Call, int MaxThreads, int MinBlocks, bool Dependent>
  static void entry();
};
using GpuBackend = NoLaunches;
constexpr bool may_lack_progress = false;
#endif

constexpr bool reaches_gpus = GpuBackend::kind != DeviceKind::cpu;

#ifdef TEGEL_NO_CPU_KERNELS
constexpr bool builds_cpu_kernels = false;
#else
constexpr bool builds_cpu_kernels = true;
#endif

inline const char* how_to_compile(DeviceKind kind) {
  return kind == DeviceKind::cuda ? "with nvcc" : kind == DeviceKind::cpu ? "for the CPU too" : "for OpenCL";
}

}  // namespace TEGEL_NAMESPACE::detail
