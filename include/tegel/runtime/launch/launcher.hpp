#pragma once

#include "tegel/runtime/grid.hpp"
#include "tegel/runtime/launch/bind.hpp"
#include "tegel/runtime/launch/gpu_backend.hpp"
#include "tegel/runtime/launch/options.hpp"

#ifndef TEGEL_NO_CPU_KERNELS
#include "tegel/arch/cpu/entry.hpp"
#endif
#ifdef TEGEL_CHECKED
#include "tegel/runtime/check/launch.hpp"
#endif

namespace TEGEL_NAMESPACE {

namespace detail {

/// Where a kernel that the library wrote for a GPU runs: there, and on a CPU with real threads.
inline constexpr Target gpu_target = arch::cpu_runs_real_threads ? Target::any : Target::gpu;

/// Whether a device runs the kernels that the library wrote for the CPU, and not those for a GPU.
inline bool runs_cpu_kernels(const Device& device) {
  return device.kind == DeviceKind::cpu && !arch::cpu_runs_real_threads;
}

/// A launch that has passed every check that needs no compiled kernel.
template <class Call, int MaxThreads, int MinBlocks, Target Where, bool Dependent>
class Launcher {
  static_assert(MaxThreads >= 0 && MaxThreads <= 1024 && MinBlocks >= 0,
                "max_threads must lie between 0 and 1024, and min_blocks be 0 or more");
  static_assert(MinBlocks == 0 || MaxThreads > 0 || Call::threads > 0, "min_blocks needs max_threads as well");
  static_assert(sizeof(Call) <= 32000,
                "a kernel's arguments may take at most 32,000 bytes; pass large data as a tensor");
  static constexpr int max_threads = Call::threads > 0 ? Call::threads : MaxThreads;

 public:
  Launcher(hooks::Backend& backend, const Grid& grid, const Call& call, [[maybe_unused]] int stages = 1)
      : backend_(backend),
        work_{checked_geometry(grid, backend.device.limits, Call::threads, MaxThreads), call},
        shared_bytes_(call.shared_bytes()) {
    if (grid.blocks.exact.given && !Call::may_be_exact) {
      refuse("Grid::over is for thread-level kernels without shared memory; give this one .blocks and .threads");
    }
    if constexpr (Call::has_tiled) {
      arrange_rings(work_.call, grid, backend.device, stages, room_for_arguments());
      shared_bytes_ = work_.call.shared_bytes();
    }
    demand_shared_bytes(shared_bytes_, backend.device.limits);
    Call::demand_cluster(cluster_size_of(work_.grid));
    note_pointers_in(backend, call.kernel);
  }

  TEGEL_LAUNCHES void run() const {
    const arch::Geometry& grid = work_.grid;
    const bool empty = grid.blocks.x * grid.blocks.y * grid.blocks.z == 0 || threads_of(grid) == 0;
    dispatch<void>(
        [&]([[maybe_unused]] hooks::CpuBackend& cpu) {
          if constexpr (Where != Target::gpu) {
            if (hooks::trial != nullptr) hooks::trial->before_host_writes();
#ifdef TEGEL_CHECKED
            if (!empty) CheckedWork<Call>{grid, work_.call}.launch(cpu);
#elif !defined(TEGEL_NO_CPU_KERNELS)
            if (!empty) cpu.run(work_.plan(shared_bytes_));
#endif
            if (hooks::trial != nullptr) hooks::trial->after_host_writes();
          }
        },
        [&](auto&& entry, auto& gpu) {
          if (!empty) entry.launch(gpu, grid, shared_bytes_, &work_.call);
        });
  }

  TEGEL_LAUNCHES Occupancy occupancy() const {
    return dispatch<Occupancy>(
        [&](hooks::CpuBackend& cpu) {
          const int blocks = cluster_size_of(work_.grid);
          return Occupancy{blocks, Index{blocks} * cpu.device.compute_units, shared_bytes_};
        },
        [&](auto&& entry, auto& gpu) { return entry.occupancy(gpu, work_.grid, shared_bytes_); });
  }

 private:
  /// The shared memory that `MinBlocks` blocks leave to each, less what the kernel's collectives take.
  TEGEL_LAUNCHES Index room_for_arguments() const {
    constexpr Index reserved = 1024;  // by CUDA, for each block
    thread_local std::pair<std::string, Index> taken;
    if (taken.first != backend_.device.id) {
      const auto on_gpu = [&](auto&& entry, auto& gpu) { return entry.occupancy(gpu, work_.grid, 0).shared_bytes; };
      taken = {backend_.device.id, dispatch<Index>([](hooks::CpuBackend& /*cpu*/) { return 0; }, on_gpu)};
    }
    return (backend_.device.limits.shared_bytes + reserved) / (MinBlocks > 0 ? MinBlocks : 1) - reserved - taken.second;
  }

  template <class Result, class OnCpu, class OnGpu>
  Result dispatch(OnCpu on_cpu, [[maybe_unused]] OnGpu on_gpu) const {
    const Device& device = backend_.device;
    if (device.kind == DeviceKind::cpu && Where != Target::gpu && builds_cpu_kernels)
      return on_cpu(static_cast<hooks::CpuBackend&>(backend_));
    if constexpr (reaches_gpus && Where != Target::cpu) {
      if (device.kind == GpuBackend::kind)
        return on_gpu(GpuBackend::entry<Call, max_threads, MinBlocks, Dependent>(),
                      static_cast<GpuBackend::Queue&>(backend_));
    }
    const bool other_target = Where == (device.kind == DeviceKind::cpu ? Target::gpu : Target::cpu);
    refuse<DeviceError>(KernelName::of<decltype(Call::kernel)>(), " cannot run on ", device.id,
                        other_target ? ": its launch names another target" : ": compile the file that launches it ",
                        other_target ? "" : how_to_compile(device.kind));
  }

  hooks::Backend& backend_;
#ifdef TEGEL_NO_CPU_KERNELS
  struct {
    arch::Geometry grid;
    Call call;
  } work_;
#else
  arch::CpuWork<Call> work_;
#endif
  Index shared_bytes_;
};

template <LaunchOptions Options, class Kernel, class... Arguments>
auto prepare_launch(hooks::Backend& backend, const Grid& grid, const Kernel& kernel, const Arguments&... arguments) {
  static_assert(Options.stages >= 1 && Options.stages <= 8, "a launch has 1 to 8 stages");
  const auto call = Binding<typename SignatureOf<Kernel, Arguments...>::type>::bind(backend, kernel, arguments...);
  // Left to guess, ptxas may aim for blocks that the stages leave no room for, and spill.
  constexpr int min_blocks = decltype(call)::has_tiled && Options.min_blocks == 0 ? 1 : Options.min_blocks;
  return Launcher<std::remove_const_t<decltype(call)>, Options.max_threads, min_blocks, Options.target,
                  Options.dependent_launch>(backend, grid, call, Options.stages);
}

}  // namespace detail
}  // namespace TEGEL_NAMESPACE
