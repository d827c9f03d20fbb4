#pragma once

#include <cuda_runtime.h>

#include <atomic>
#include <mutex>

#include "tegel/arch/message.hpp"
#include "tegel/runtime/backend.hpp"

// A GPU, as all its queues see it.
namespace TEGEL_NAMESPACE::detail::cuda {

inline constexpr int max_devices = 64;

/// Throws where a call failed, and clears the failure so that later calls are not blamed for it.
inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  const bool unbuilt = status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction;
  refuse<DeviceError>("CUDA failed while ", doing, ": ", cudaGetErrorString(status),
                      unbuilt ? "; build for this GPU's architecture" : "");
}

/// Makes a device current for a while.
class OnDevice {
 public:
  explicit OnDevice(int ordinal) {
    if (cudaGetDevice(&before_) == cudaSuccess && before_ != ordinal) moved_ = cudaSetDevice(ordinal) == cudaSuccess;
  }
  OnDevice(const OnDevice&) = delete;
  ~OnDevice() {
    if (moved_) cudaSetDevice(before_);
  }

 private:
  int before_ = 0;
  bool moved_ = false;
};

/// Permits set-up calls for a while, even though the caller may be capturing a stream.
class OutsideCapture {
 public:
  OutsideCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  OutsideCapture(const OutsideCapture&) = delete;
  ~OutsideCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// What the queues of one GPU share. It is slow to make, so it lasts as long as the process.
class Gpu {
 public:
  static Gpu& get(int ordinal) {
    static Gpu* gpus[max_devices] = {};
    const std::lock_guard lock(mutex());
    if (gpus[ordinal] == nullptr) gpus[ordinal] = new Gpu(ordinal);
    in_use = true;
    return *gpus[ordinal];
  }

  /// The record for a stream's faults. It belongs to the stream, so a fault outlives the queue that adopted it.
  arch::Fault* fault_of(cudaStream_t stream) {
    const std::lock_guard lock(mutex());
    for (const Slot& slot : slots_) {
      if (slot.taken && slot.stream == stream) return slot.fault;
    }
    for (Slot& slot : slots_) {
      if (!slot.taken) return (slot = {slot.fault, stream, true}).fault;
    }
    const OutsideCapture permit;
    arch::Fault* fault = nullptr;
    check(cudaHostAlloc(&fault, sizeof *fault, cudaHostAllocMapped | cudaHostAllocPortable), "opening a queue");
    fault->raised = 0;
    slots_.push_back({fault, stream, true});
    return fault;
  }

  void forget(cudaStream_t stream) {
    const std::lock_guard lock(mutex());
    for (Slot& slot : slots_) {
      if (slot.taken && slot.stream == stream) slot.fault->raised = slot.taken = false;
    }
  }

  /// Keeps freed memory up to a 32nd of the device's mapped, so that an op's scratch memory costs little the next time.
  /// CUDA's threshold also counts what is in use, so it has to move with that.
  void keep_freed_memory() const noexcept {
    const OutsideCapture permit;
    std::uint64_t bytes = 0;
    cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes);
    bytes += device.memory_bytes / 32;
    if (cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes) != cudaSuccess) cudaGetLastError();
  }

  static inline std::atomic<bool> in_use = false;
  Device device;
  /// Null where the driver has no stream-ordered allocator.
  cudaMemPool_t pool = nullptr;

 private:
  struct Slot {
    arch::Fault* fault;
    cudaStream_t stream;
    bool taken;
  };

  static std::mutex& mutex() {
    static std::mutex instance;
    return instance;
  }

  explicit Gpu(int ordinal) {
    const OutsideCapture permit;
    cudaDeviceProp gpu{};
    check(cudaGetDeviceProperties(&gpu, ordinal), "reading a device's limits");
    device = {DeviceKind::cuda,
              text("cuda:", ordinal),
              gpu.name,
              gpu.major * 10 + gpu.minor,
              gpu.multiProcessorCount,
              static_cast<Index>(gpu.totalGlobalMem),
              gpu.l2CacheSize,
              {.shared_bytes = static_cast<Index>(gpu.sharedMemPerBlockOptin)}};
    if (gpu.clusterLaunch != 0) device.limits.cluster_blocks = hooks::max_cluster_blocks;
    if (gpu.memoryPoolsSupported == 0) return;
    cudaMemPoolProps place{};
    place.allocType = cudaMemAllocationTypePinned;
    place.location = {cudaMemLocationTypeDevice, ordinal};
    check(cudaMemPoolCreate(&pool, &place), "making a memory pool");
  }

  std::vector<Slot> slots_;
};

}  // namespace TEGEL_NAMESPACE::detail::cuda
