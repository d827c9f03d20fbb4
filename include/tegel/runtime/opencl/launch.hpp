#pragma once

#include "tegel/runtime/backend.hpp"

#ifdef TEGEL_OPENCL
#include "tegel/arch/opencl/entry.hpp"
#include "tegel/runtime/launch/call.hpp"
#endif

// The OpenCL back end, whose body is in src/opencl. It loads the driver when a program first asks for a device.
namespace tegel::hooks::opencl {

struct Launch {
  /// A file's kernels as arch/opencl/protocol.hpp lays them out, and the mangled name of one.
  const char* kernels;
  const char* name;
  /// What messages call the kernel.
  std::string (*shown_name)();
  Index blocks[3];
  int threads[3];
  /// The kernel's `end_x` and `end_y`.
  Index ends[2];
  Index shared_bytes;
  const void* call;
  std::size_t call_bytes;
};

class CommandQueue : public Backend {
 public:
  using Backend::Backend;
  virtual void run(const Launch& launch) = 0;
  virtual Occupancy occupancy(const Launch& launch) = 0;
};

struct Found {
  Device device;
  std::string driver;
  /// Why Tegel cannot use it, and what to install; empty if it can.
  std::string problem;
  bool is_gpu = false;
  /// Whether warps are the device's own sub-groups.
  bool has_warps = false;
};

/// All devices of all drivers. Where there is none, `why_none` says why and what to install.
std::vector<Found> list_devices(std::string& why_none);

/// The device of this number in the list; for -1 the first usable GPU, or else the first usable device. Throws
/// a DeviceError unless it is there and usable.
const Found& find_device(int ordinal);
std::shared_ptr<Backend> open(int ordinal);

}  // namespace tegel::hooks::opencl

#ifdef TEGEL_OPENCL
namespace TEGEL_NAMESPACE::detail::opencl {

inline const bool is_registered = (hooks::open_opencl = hooks::opencl::open) != nullptr;

template <class Call>
struct Entry {
  static void launch(hooks::opencl::CommandQueue& queue, const arch::Geometry& grid, Index shared_bytes,
                     const void* call) {
    queue.run(describe(grid, shared_bytes, call));
  }

  static Occupancy occupancy(hooks::opencl::CommandQueue& queue, const arch::Geometry& grid, Index shared_bytes) {
    return queue.occupancy(describe(grid, shared_bytes, nullptr));
  }

 private:
  static hooks::opencl::Launch describe(const arch::Geometry& grid, Index shared_bytes, const void* call) {
    const bool exact = grid.exact.x > 0;
    return {tegel_opencl_kernels,
            arch::cl::name_of_entry<Call>(),
            shown_name,
            {grid.blocks.x, grid.blocks.y, grid.blocks.z},
            {grid.threads.x, grid.threads.y, grid.threads.z},
            {exact ? grid.exact.x : INT64_MAX, exact ? grid.exact.y : INT64_MAX},
            shared_bytes,
            call,
            sizeof(Call)};
  }

  static std::string shown_name() { return to_string(KernelName::of<decltype(Call::kernel)>()); }
};

struct Launches {
  static constexpr DeviceKind kind = DeviceKind::opencl;
  using Queue = hooks::opencl::CommandQueue;

  template <class Call, int MaxThreads, int MinBlocks, bool Dependent>
  static Entry<Call> entry() {
    return {};
  }
};

}  // namespace TEGEL_NAMESPACE::detail::opencl
#endif
