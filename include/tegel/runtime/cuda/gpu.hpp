#pragma once

#include <unistd.h>

#include <atomic>
#include <mutex>

#include "tegel/runtime/cuda/driver.hpp"
#include "tegel/runtime/cuda/faults.hpp"
#include "tegel/runtime/spin_lock.hpp"

// A GPU, as all its queues see it.
namespace TEGEL_NAMESPACE::detail::cuda {

inline constexpr int max_devices = 64;

/// What the program's built-in kernels need, as in 13000.
inline int least_driver_version = 0;

inline int count_devices(std::string& why_none) {
  why_none = driver().problem;
  if (why_none.empty() && driver().version < least_driver_version) {
    why_none = text("the driver is older than CUDA ", least_driver_version / 1000, ", which built this program");
  }
  if (!why_none.empty()) return 0;
  return driver().gpus < max_devices ? driver().gpus : max_devices;
}

/// Makes a context current for a while: a GPU's primary one, which CUDA's runtime uses too, or the one given.
class OnDevice {
 public:
  explicit OnDevice(int ordinal);
  OnDevice(CUcontext context, int ordinal) {
    driver().cuCtxGetCurrent(&before_);
    if (before_ == context) return;
    driver().cuCtxSetCurrent(context);
    // For the runtime, a thread with no context is on GPU 0 already.
    restores_ = before_ != nullptr || ordinal != 0;
  }
  OnDevice(const OnDevice&) = delete;
  ~OnDevice() {
    if (restores_) driver().cuCtxSetCurrent(before_);
  }

 private:
  CUcontext before_ = nullptr;
  bool restores_ = false;
};

/// What the queues of one GPU share. It is slow to make, so it lasts as long as the process.
class Gpu {
 public:
  static Gpu& get(int ordinal) {
    static std::atomic<Gpu*> gpus[max_devices];
    if (Gpu* const known = ordinal < max_devices ? gpus[ordinal].load() : nullptr) return *known;
    if (std::string why_none; ordinal >= count_devices(why_none)) {
      refuse<DeviceError>("no such device: cuda:", ordinal, why_none.empty() ? "" : "; ", why_none);
    }
    const std::lock_guard lock(mutex_);
    if (gpus[ordinal] == nullptr) gpus[ordinal] = new Gpu(ordinal);
    in_use = true;
    return *gpus[ordinal];
  }

  /// The record for a stream's faults.
  FaultRecord& fault_of(CUstream stream) const {
    const SpinLock lock(faults->locked);
    FaultRecord* spare = nullptr;
    for (FaultRecord* record = faults->first(); record != nullptr; record = record->next) {
      if (record->gpu != ordinal) continue;
      if (record->in_use && record->stream == stream) return *record;
      if (!record->in_use) spare = record;
    }
    if (spare == nullptr) spare = add_record();
    spare->stream = stream;
    spare->in_use = true;
    return *spare;
  }

  static void forget(FaultRecord& record) {
    const SpinLock lock(faults->locked);
    record.in_use = false;
  }

  /// Made at the first call. Null where the driver has no stream-ordered allocator.
  CUmemoryPool pool() {
    if (CUmemoryPool made = pool_; made != nullptr || !has_pools_) return made;
    const std::lock_guard lock(mutex_);
    if (pool_ != nullptr) return pool_;
    const OutsideCapture permit;
    CUmemPoolProps place{};
    place.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    place.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    place.location.id = ordinal;
    CUmemoryPool made = nullptr;
    check(driver().cuMemPoolCreate(&made, &place), "making a memory pool");
    return pool_ = made;
  }

  /// Frees after the stream's work. Freed memory up to a 32nd of the device's stays mapped, so that an op's scratch
  /// memory costs little the next time. CUDA's threshold also counts what is in use, so it has to move with that.
  void release(void* memory, CUstream stream) const noexcept {
    if (!has_pools_) return static_cast<void>(driver().cuMemFree(device_pointer(memory)));
    driver().cuMemFreeAsync(device_pointer(memory), stream);
    const OutsideCapture permit;
    std::uint64_t bytes = 0;
    driver().cuMemPoolGetAttribute(pool_, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &bytes);
    bytes += device.memory_bytes / 32;
    driver().cuMemPoolSetAttribute(pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &bytes);
  }

  static inline std::atomic<bool> in_use = false;
  const int ordinal;
  Device device;
  CUcontext context = nullptr;

 private:
  explicit Gpu(int number) : ordinal(number) {
    const OutsideCapture permit;
    check(driver().cuDevicePrimaryCtxRetain(&context, ordinal), "opening a device");
    char name[256] = {};
    std::size_t bytes = 0;
    check(driver().cuDeviceGetName(name, sizeof name, ordinal), "reading a device's name");
    check(driver().cuDeviceTotalMem(&bytes, ordinal), "reading a device's limits");
    device = {
        DeviceKind::cuda,
        text("cuda:", ordinal),
        name,
        read(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 + read(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        read(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        static_cast<Index>(bytes),
        read(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
        {.shared_bytes = read(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)}};
    if (read(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0) device.limits.cluster_blocks = hooks::max_cluster_blocks;
    has_pools_ = read(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0;
    report_at_exit();
  }

  /// Once the driver has started, so that the handler runs before that ends. An adopted stream may be gone by then.
  static void report_at_exit() {
    static const pid_t process = getpid();
    [[maybe_unused]] static const int registered = std::atexit([] {
      if (getpid() != process) return;  // a forked child cannot use CUDA
      for (FaultRecord* record = faults->first(); record != nullptr; record = record->next) {
        if (record->in_use) record->wait_for_gpu(record->gpu);
        if (const std::string message = record->take(); !message.empty()) hooks::report_unwaited(message.c_str());
      }
    });
  }

  int read(CUdevice_attribute attribute) const {
    int value = 0;
    check(driver().cuDeviceGetAttribute(&value, attribute, ordinal), "reading a device's limits");
    return value;
  }

  static void wait_for(int ordinal) {
    const OnDevice here(ordinal);
    driver().cuCtxSynchronize();
  }

  /// The memory is the process's own, and so can still be read after a `cudaDeviceReset`.
  FaultRecord* add_record() const {
    const OutsideCapture permit;
    auto record = std::make_unique<FaultRecord>();
    constexpr unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
    CUdeviceptr on_gpu = 0;
    check(driver().cuMemHostRegister(record.get(), sizeof *record, flags), "opening a queue");
    check(driver().cuMemHostGetDevicePointer(&on_gpu, &record->fault, 0), "opening a queue");
    record->on_gpu = static_cast<arch::Fault*>(host_pointer(on_gpu));
    record->gpu = ordinal;
    record->wait_for_gpu = wait_for;
    record->next = faults->first();
    __atomic_store_n(&faults->newest, record.get(), __ATOMIC_RELEASE);
    return record.release();
  }

  static inline std::mutex mutex_;
  bool has_pools_ = false;
  std::atomic<CUmemoryPool> pool_ = nullptr;
};

inline OnDevice::OnDevice(int ordinal) : OnDevice(Gpu::get(ordinal).context, ordinal) {}

}  // namespace TEGEL_NAMESPACE::detail::cuda
