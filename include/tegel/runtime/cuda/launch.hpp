#pragma once

#include "tegel/arch/cuda/grid_part.hpp"
#include "tegel/runtime/cuda/backend.hpp"
#include "tegel/runtime/grid.hpp"

namespace TEGEL_NAMESPACE::detail::cuda {

/// A cubin, a fatbin or PTX text, for every GPU that can run it. It stays loaded.
inline CUlibrary load_library(const void* image) {
  if (driver().gpus == 0) refuse<DeviceError>("no such device: cuda (", driver().problem, ")");
  const OutsideCapture permit;
  CUlibrary library = nullptr;
  check(driver().cuLibraryLoadData(&library, image, nullptr, nullptr, 0, nullptr, nullptr, 0), "loading a kernel");
  return library;
}

inline CUkernel kernel_in(CUlibrary library, const char* name) {
  const OutsideCapture permit;
  CUkernel kernel = nullptr;
  check(driver().cuLibraryGetKernel(&kernel, library, name), "loading a kernel");
  return kernel;
}

/// One instance of `arch::entry`, and what each GPU has said about it.
class Entry {
 public:
  /// A kernel that `is_dependent` itself waits for the one before it.
  Entry(CUkernel kernel, bool is_dependent) : kernel_(kernel), is_dependent_(is_dependent) {}

  /// find(function) gives the kernel in the current context.
  Entry(CUfunction (*find)(const void*), const void* function, bool is_dependent)
      : find_(find), function_(function), is_dependent_(is_dependent) {}

  /// `call` points to the kernel's `Call`.
  void launch(const StreamBackend& queue, const arch::Geometry& grid, Index shared_bytes, const void* call) {
    const StreamBackend::Submission submission(queue);
    const Facts& facts = admit(queue, grid, shared_bytes);
    auto* const function = loaded(facts, queue);
    // CUDA's limit along y and z is 65535. The parts of a larger grid must hold whole clusters of any size.
    const Index most = grid.blocks.y > 65535 || grid.blocks.z > 65535 ? 65520 : 65535;
    const auto rest = [most](Index first, Index end) {
      return static_cast<unsigned>(end - first < most ? end - first : most);
    };
    const Index rows = grid.exact.y > 0 ? grid.exact.y : grid.blocks.y * grid.threads.y;
    arch::GridPart part{grid.exact.x > 0 ? grid.exact.x : INT64_MAX, 0, 0, 0, grid.blocks, queue.fault()};
    void* arguments[] = {&part, const_cast<void*>(call)};
    for (part.first_z = 0; part.first_z < grid.blocks.z; part.first_z += most) {
      for (part.first_y = 0; part.first_y < grid.blocks.y; part.first_y += most) {
        const Index rows_left = rows - part.first_y * grid.threads.y;
        part.end_y = rows_left < UINT32_MAX ? static_cast<unsigned>(rows_left) : UINT32_MAX;
        const Xyz<unsigned> blocks{static_cast<unsigned>(grid.blocks.x), rest(part.first_y, grid.blocks.y),
                                   rest(part.first_z, grid.blocks.z)};
        const Config config(grid, blocks, shared_bytes, queue.stream, is_dependent_ && facts.built_for_sm >= 90);
        check(driver().cuLaunchKernelEx(&config, function, arguments, nullptr), "launching a kernel");
      }
    }
  }

  Occupancy occupancy(const StreamBackend& queue, const arch::Geometry& grid, Index shared_bytes) {
    const OnDevice here(queue.context, queue.ordinal);
    const Facts& facts = admit(queue, grid, shared_bytes);
    int blocks = 0;
    check(driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, loaded(facts, queue), threads_of(grid),
                                                               shared_bytes),
          "reading occupancy");
    Index resident = Index{blocks} * queue.device.compute_units;
    if (cluster_size_of(grid) > 1) {
      // A cluster lies within one group of multiprocessors, so some may stay empty.
      const Config config(grid, as_unsigned(grid.cluster), shared_bytes, queue.stream, false);
      int clusters = 0;
      check(driver().cuOccupancyMaxActiveClusters(&clusters, loaded(facts, queue), &config), "reading occupancy");
      resident = Index{clusters} * cluster_size_of(grid);
    }
    return {blocks, resident, shared_bytes + facts.static_shared_bytes, facts.registers, facts.local_bytes};
  }

 private:
  static Xyz<unsigned> as_unsigned(Xyz<int> size) {
    return {static_cast<unsigned>(size.x), static_cast<unsigned>(size.y), static_cast<unsigned>(size.z)};
  }

  struct Config : CUlaunchConfig {
    Config(const arch::Geometry& grid, Xyz<unsigned> blocks, Index shared_bytes, CUstream on, bool starts_early)
        : CUlaunchConfig{} {
      gridDimX = blocks.x;
      gridDimY = blocks.y;
      gridDimZ = blocks.z;
      blockDimX = grid.threads.x;
      blockDimY = grid.threads.y;
      blockDimZ = grid.threads.z;
      sharedMemBytes = static_cast<unsigned>(shared_bytes);
      hStream = on;
      attrs = attributes;
      if (cluster_size_of(grid) > 1) {
        const Xyz<unsigned> cluster = as_unsigned(grid.cluster);
        add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {cluster.x, cluster.y, cluster.z};
      }
      if (starts_early)
        add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION).programmaticStreamSerializationAllowed = 1;
    }
    Config(const Config&) = delete;

    CUlaunchAttributeValue& add(CUlaunchAttributeID id) {
      attributes[numAttrs].id = id;
      return attributes[numAttrs++].value;
    }

    CUlaunchAttribute attributes[2] = {};
  };

  struct Facts {
    CUcontext context;
    CUfunction function;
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
    if (!facts.known.load(std::memory_order_acquire)) learn(facts, queue);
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

  /// The kernel in the queue's context, which is current. Only the first context of each GPU is remembered.
  CUfunction loaded(const Facts& facts, const StreamBackend& queue) const {
    return facts.context == queue.context ? facts.function : load(queue.device);
  }

  CUfunction load(const Device& device) const {
    const OutsideCapture permit;
    CUfunction function = find_ != nullptr ? find_(function_) : nullptr;
    if (function == nullptr) check(driver().cuKernelGetFunction(&function, kernel_), "loading a kernel");
    const int capacity =
        static_cast<int>(device.limits.shared_bytes) - read(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    check(driver().cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, capacity),
          "loading a kernel");
    return function;
  }

  static int read(CUfunction function, CUfunction_attribute attribute) {
    int value = 0;
    check(driver().cuFuncGetAttribute(&value, attribute, function), "loading a kernel");
    return value;
  }

  void learn(Facts& facts, const StreamBackend& queue) const {
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    if (facts.known) return;
    facts.context = queue.context;
    facts.function = load(queue.device);
    facts.built_for_sm = read(facts.function, CU_FUNC_ATTRIBUTE_PTX_VERSION);
    facts.max_threads = read(facts.function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    facts.registers = read(facts.function, CU_FUNC_ATTRIBUTE_NUM_REGS);
    facts.static_shared_bytes = read(facts.function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    facts.local_bytes = read(facts.function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
    facts.known.store(true, std::memory_order_release);
  }

  CUkernel kernel_ = nullptr;
  CUfunction (*find_)(const void*) = nullptr;
  const void* function_ = nullptr;
  bool is_dependent_;
  Facts facts_[max_devices] = {};
};

}  // namespace TEGEL_NAMESPACE::detail::cuda
