#pragma once

#include "tegel/arch/cuda/entry.hpp"
#include "tegel/runtime/cuda/backend.hpp"
#include "tegel/runtime/grid.hpp"

namespace TEGEL_NAMESPACE::detail::cuda {

/// One __global__ function, and what each GPU has said about it.
class Entry {
 public:
  explicit Entry(const void* function) : function_(function) {}

  void launch(StreamBackend& queue, const arch::Geometry& grid, Index shared_bytes, const void* call) {
    const OnDevice here(queue.ordinal);
    admit(queue, grid, shared_bytes);
    // CUDA's limit along y and z is 65535. The parts of a larger grid must hold whole clusters of any size.
    const Index most = grid.blocks.y > 65535 || grid.blocks.z > 65535 ? 65520 : 65535;
    const auto rest = [most](Index first, Index end) {
      return static_cast<unsigned>(end - first < most ? end - first : most);
    };
    const Index rows = grid.exact.y > 0 ? grid.exact.y : grid.blocks.y * grid.threads.y;
    arch::GridPart part{grid.exact.x > 0 ? grid.exact.x : INT64_MAX, 0, 0, 0, grid.blocks, queue.fault};
    void* arguments[] = {&part, const_cast<void*>(call)};
    for (part.first_z = 0; part.first_z < grid.blocks.z; part.first_z += most) {
      for (part.first_y = 0; part.first_y < grid.blocks.y; part.first_y += most) {
        const Index rows_left = rows - part.first_y * grid.threads.y;
        part.end_y = rows_left < UINT32_MAX ? static_cast<unsigned>(rows_left) : UINT32_MAX;
        const dim3 blocks(static_cast<unsigned>(grid.blocks.x), rest(part.first_y, grid.blocks.y),
                          rest(part.first_z, grid.blocks.z));
        const Config config(grid, blocks, shared_bytes, queue.stream);
        check(cudaLaunchKernelExC(&config, function_, arguments), "launching a kernel");
      }
    }
  }

  Occupancy occupancy(StreamBackend& queue, const arch::Geometry& grid, Index shared_bytes) {
    const OnDevice here(queue.ordinal);
    const Facts& facts = admit(queue, grid, shared_bytes);
    int blocks = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function_, threads_of(grid), shared_bytes),
          "reading occupancy");
    Index resident = Index{blocks} * queue.device.compute_units;
    if (cluster_size_of(grid) > 1) {
      // A cluster lies within one group of multiprocessors, so some may stay empty.
      const Config config(grid, dim3(grid.cluster.x, grid.cluster.y, grid.cluster.z), shared_bytes, queue.stream);
      int clusters = 0;
      check(cudaOccupancyMaxActiveClusters(&clusters, function_, &config), "reading occupancy");
      resident = Index{clusters} * cluster_size_of(grid);
    }
    return {blocks, resident, shared_bytes + facts.static_shared_bytes, facts.registers, facts.local_bytes};
  }

 private:
  struct Config : cudaLaunchConfig_t {
    Config(const arch::Geometry& grid, dim3 blocks, Index shared_bytes, cudaStream_t on)
        : cudaLaunchConfig_t{blocks,
                             dim3(grid.threads.x, grid.threads.y, grid.threads.z),
                             static_cast<std::size_t>(shared_bytes),
                             on,
                             nullptr,
                             0} {
      cluster.id = cudaLaunchAttributeClusterDimension;
      cluster.val.clusterDim.x = grid.cluster.x;
      cluster.val.clusterDim.y = grid.cluster.y;
      cluster.val.clusterDim.z = grid.cluster.z;
      attrs = &cluster;
      numAttrs = cluster_size_of(grid) > 1 ? 1 : 0;
    }
    Config(const Config&) = delete;

    cudaLaunchAttribute cluster{};
  };

  struct Facts {
    int built_for_sm;
    int max_threads;
    int registers;
    int static_shared_bytes;
    int local_bytes;
    std::atomic<bool> known;
  };

  /// Refuses a launch that this kernel's own needs rule out. The first use on a GPU opts in to all its shared memory.
  const Facts& admit(const StreamBackend& queue, const arch::Geometry& grid, Index shared_bytes) {
    Facts& facts = facts_[queue.ordinal];
    if (!facts.known.load(std::memory_order_acquire)) learn(facts, queue.device);
    demand_shared_bytes(shared_bytes + facts.static_shared_bytes, queue.device.limits);
    if (cluster_size_of(grid) > 1 && facts.built_for_sm < 90) {
      refuse<LimitError>("a cluster has ", cluster_size_of(grid), " blocks, but the kernel was built for sm_",
                         facts.built_for_sm, ", which has no clusters; build it for sm_90 or later");
    }
    if (threads_of(grid) > facts.max_threads) {
      refuse<LimitError>("a block has ", threads_of(grid), " threads, but at ", facts.registers,
                         " registers each at most ", facts.max_threads,
                         " are allowed; launch fewer, or set max_threads in LaunchOptions");
    }
    return facts;
  }

  void learn(Facts& facts, const Device& device) const {
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    if (facts.known) return;
    const OutsideCapture permit;
    cudaFuncAttributes found{};
    check(cudaFuncGetAttributes(&found, function_), "loading a kernel");
    facts.built_for_sm = found.ptxVersion;
    facts.max_threads = found.maxThreadsPerBlock;
    facts.registers = found.numRegs;
    facts.static_shared_bytes = static_cast<int>(found.sharedSizeBytes);
    facts.local_bytes = static_cast<int>(found.localSizeBytes);
    const int room = static_cast<int>(device.limits.shared_bytes) - facts.static_shared_bytes;
    check(cudaFuncSetAttribute(function_, cudaFuncAttributeMaxDynamicSharedMemorySize, room), "loading a kernel");
    facts.known.store(true, std::memory_order_release);
  }

  const void* function_;
  Facts facts_[max_devices] = {};
};

struct Launches {
  static constexpr DeviceKind kind = DeviceKind::cuda;
  using Queue = StreamBackend;

  template <class Call, int MaxThreads, int MinBlocks>
  static Entry& entry() {
    static Entry one(reinterpret_cast<const void*>(arch::entry<Call, MaxThreads, MinBlocks>));
    return one;
  }
};

}  // namespace TEGEL_NAMESPACE::detail::cuda
