#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "tegel/base/error.hpp"
#include "tegel/base/scheduler_hooks.hpp"
#include "tegel/runtime/device.hpp"

struct CUstream_st;

// What a Queue needs from a back end. It is the same under every compiler, so that queues can pass between them.
namespace tegel::hooks {

/// Prints a fault that no wait has thrown, and keeps the program from exiting with 0.
[[gnu::cold]] inline void report_unwaited(const char* fault) {
  std::fprintf(stderr, "tegel: a queue ended with a fault that no wait had thrown: %s\n", fault);
  // Called from a handler, glibc's exit runs the remaining ones and takes the new status.
  [[maybe_unused]] static const int registered = on_exit(
      [](int status, void* /*unused*/) {
        if (status == 0) std::exit(EXIT_FAILURE);  // NOLINT(concurrency-mt-unsafe)
      },
      nullptr);
}

/// The addresses from `first` up to, but without, `end`.
struct Bytes {
  std::uintptr_t first = 0;
  std::uintptr_t end = 0;
};

/// A point in a queue's work.
class Mark {
 public:
  virtual ~Mark() = default;
  virtual void wait() const = 0;
  /// `earlier` comes from the same device. Both have been waited for.
  virtual double milliseconds_since(const Mark& earlier) const = 0;
};

/// Captured work.
class Recording {
 public:
  virtual ~Recording() = default;
  virtual void replay() const = 0;
};

class Backend {
 public:
  explicit Backend(Device device) : device(std::move(device)) {}
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// Aligned to 256 bytes; null where there is no room. Both follow the order of the queue's work.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;

  /// The same for memory that one call of the library will release again.
  virtual void* allocate_scratch(std::size_t bytes) { return allocate(bytes); }

  /// The host's memory is free again when these return.
  virtual void upload(void* target, const void* source, std::size_t bytes) = 0;
  virtual void download(void* target, const void* source, std::size_t bytes) = 0;

  /// Readies whole pages of the host's memory for `start_copy`; false if there is no room.
  virtual bool pin(void* /*pages*/, std::size_t /*bytes*/) { return true; }
  virtual void unpin(void* /*pages*/) noexcept {}
  /// A copy between such memory and the device, which may go on after the call.
  virtual void start_copy(void* target, const void* source, std::size_t bytes, bool is_upload) {
    is_upload ? upload(target, source, bytes) : download(target, source, bytes);
  }

  /// Where an address lies if kernels cannot use it, as in "on cuda:1"; otherwise empty.
  virtual std::string foreign_place(const void* address) const = 0;

  /// Waits for all work, and throws the first fault since the last wait.
  virtual void wait() = 0;

  virtual std::unique_ptr<Mark> mark() = 0;
  /// Orders later work after a mark from the same kind of device.
  virtual void follow(const Mark& mark) = 0;

  virtual void begin_capture() = 0;
  virtual std::unique_ptr<Recording> end_capture() = 0;

  virtual CUstream_st* cuda_stream() const { return nullptr; }

  /// For a back end's destructor: a fault that nobody waited for still gets seen.
  void report_last_fault() noexcept {
    try {
      wait();
    } catch (const KernelError& fault) {
      report_unwaited(fault.what());
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the driver may already have shut down
    }
  }

  const Device device;
  /// While a capture lasts: the memory that was given up in it, which its recording may still use.
  std::vector<void*>* retired = nullptr;
};

class CpuBackend : public Backend {
 public:
  using Backend::Backend;
  virtual void run(const CpuGrid& grid) = 0;
};

std::shared_ptr<Backend> open_cpu();

/// While `tune` tries a configuration, this hears of all that the thread's launches and uploads may write.
class Trial {
 public:
  virtual void will_write(const Backend& backend, Bytes bytes) = 0;
  /// For an argument that may hold tensors or pointers.
  virtual void may_write_through(const Backend& backend, const void* object, std::size_t size) = 0;
  /// Around work that writes the CPU's memory.
  virtual void before_host_writes() = 0;
  virtual void after_host_writes() = 0;

 protected:
  ~Trial() = default;
};
inline thread_local Trial* trial = nullptr;

/// Where an adopted queue takes all its memory from, unless `allocate` is null. Both follow the order of the stream.
struct Allocator {
  /// Aligned to 256 bytes; null where there is no room.
  void* (*allocate)(void* context, std::size_t bytes, int gpu, CUstream_st* stream) = nullptr;
  void (*release)(void* context, void* memory) = nullptr;
  void* context = nullptr;
};

/// The way to CUDA for code that lacks <cuda.h>. Any file that includes runtime/cuda/backend.hpp, as all do under
/// nvcc, sets it before main.
struct CudaHooks {
  int (*count_devices)(std::string& why_none);
  std::shared_ptr<Backend> (*open)(int ordinal);
  std::shared_ptr<Backend> (*adopt)(CUstream_st* stream, const Allocator& allocator);
  /// The GPU whose memory holds an address, or -1.
  int (*owner)(const void* address);
  /// The allocation of CUDA's that holds an address; zeros for none.
  Bytes (*allocation_at)(std::uintptr_t address);
};
inline const CudaHooks* cuda_hooks = nullptr;

struct BoxMap;
/// The same for runtime/cuda/tensor_map.hpp: writes the 128 bytes that a GPU takes for a map.
inline void (*encode_box_map)(const Device& device, const BoxMap& map, void* encoded) = nullptr;

/// The same for OpenCL: `open` of runtime/opencl/launch.hpp.
inline std::shared_ptr<Backend> (*open_opencl)(int ordinal) = nullptr;

}  // namespace tegel::hooks
