#pragma once

#include <map>
#include <mutex>
#include <string_view>

#include "devices.hpp"

namespace tegel::opencl {

/// A kernel that the driver has built.
struct Kernel {
  Handle handle = nullptr;
  Index most_threads = 0;
  /// Local memory that it takes besides its `Shared` parameters.
  Index own_shared_bytes = 0;
};

/// A launch that has passed every check, with its arguments on the device.
struct Command {
  const Kernel* kernel;
  Owned call;
  Size all_threads[3];
  Size block_threads[3];
  Index ends[2];
  Size shared_bytes;
};

/// What the queues of one device share: its memory and its kernels. It lasts as long as the process.
class Context {
 public:
  static Context& of(const Offer& offer);

  /// Aligned to 256 bytes; null where there is no room.
  void* allocate(std::size_t bytes);
  /// Frees after the queue's work.
  void release(void* memory, Handle queue) noexcept;
  bool owns(const void* address) const;

  /// Builds the kernel on first use, and refuses a launch that its own needs rule out.
  const Kernel& admit(const hooks::opencl::Launch& launch);
  Command prepare(const hooks::opencl::Launch& launch);
  void enqueue(const Command& command, Handle queue, Handle journal);

  const Offer& offer;
  Handle handle = nullptr;

 private:
  struct Allocation {
    void* start;
    std::size_t bytes;
  };
  struct Variants {
    Kernel portable;
    Kernel sub_groups;
    std::string_view portable_code;
    /// Empty once it has been tried.
    std::string_view sub_groups_code;
  };

  explicit Context(const Offer& device);
  Variants& variants_of(const hooks::opencl::Launch& launch);
  Kernel build(std::string_view spirv, const hooks::opencl::Launch& launch) const;

  mutable std::mutex mutex_;
  std::map<const void*, Allocation> allocations_;
  std::map<std::pair<const char*, std::string>, Variants> kernels_;
};

}  // namespace tegel::opencl
