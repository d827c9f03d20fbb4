#pragma once

#include <string>

#include "tegel/base/index.hpp"

namespace tegel {

enum class DeviceKind { cpu, cuda, opencl };

struct Device {
  /// What a launch may ask for. The CPU has a GPU's limits, so that what runs on it also launches there.
  struct Limits {
    /// Threads of a block: in all, and along x, y and z.
    int threads = 1024;
    int block_size[3] = {1024, 1024, 64};
    /// Blocks of a grid along each axis.
    Index blocks = INT32_MAX;
    /// Shared memory of a block.
    Index shared_bytes = 0;
    /// Blocks of a cluster; 1 but on GPUs of sm_90 and later.
    int cluster_blocks = 1;
  };

  DeviceKind kind = DeviceKind::cpu;
  /// What `Queue` and TEGEL_DEVICE call it: "cpu", "cuda:0" or "opencl:0".
  std::string id;
  /// What its maker calls it.
  std::string name;
  /// The compute capability whose limits hold, as in sm_90; 0 where the device has limits of its own.
  int sm = 0;
  /// A GPU's multiprocessors, or the CPU's worker threads.
  int compute_units = 0;
  Index memory_bytes = 0;
  /// A GPU's L2 cache; 0 on the CPU.
  Index cache_bytes = 0;
  Limits limits;
  /// Whether a block that has started keeps running while another waits for it.
  bool blocks_make_progress = true;
  /// Whether kernels may compute in `double`, also atomically. Only an OpenCL device can lack that.
  bool has_doubles = true;
};

/// How much of a device one kernel takes.
struct Occupancy {
  /// Blocks that run at once on one compute unit, and on the whole device.
  int blocks_per_unit = 0;
  Index resident_blocks = 0;
  /// Shared memory of a block.
  Index shared_bytes = 0;
  /// A GPU thread's registers, and its local memory: spills, and arrays with run-time indices. 0 on the CPU.
  int registers = 0;
  Index local_bytes = 0;
};

}  // namespace tegel
