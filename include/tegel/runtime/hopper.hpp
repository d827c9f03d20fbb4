#pragma once

#include "tegel/runtime/launch/tensor_map.hpp"
#include "tegel/runtime/queue.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// Never runs. Host code cannot tell sm_90a from sm_90, but it can ask whether this kernel takes shared memory.
struct WgmmaProbe {
  TEGEL_FN void operator()([[maybe_unused]] Thread t, [[maybe_unused]] int* out) const {
    if constexpr (arch::has_wgmma) {
      arch::warp_slots<int>()[t.lane()] = *out;
      t.barrier();
      *out = arch::warp_slots<int>()[t.warp()];
    }
  }
};

/// A file that asks `has_mma_async`. The linker keeps any one file's copy of a kernel, so all must agree.
struct AskingFile {
  bool (*has_wgmma)(const Queue& q);
  const AskingFile* next = std::exchange(last, this);
  [[gnu::visibility("hidden")]] static inline const AskingFile* last = nullptr;
};

// Each file has its own instance of these, and so of the kernel.
namespace {  // NOLINT(cert-dcl59-cpp,google-build-namespaces)

template <class Probe>
struct ThisFile : Probe {
  static bool has_wgmma(const Queue& q) {
    constexpr LaunchOptions options{.target = Target::gpu};
    return q.occupancy<options>(Grid{}, ThisFile{}, static_cast<int*>(nullptr)).shared_bytes > 0;
  }
  static inline const AskingFile listed{has_wgmma};
};

}  // namespace

[[gnu::cold]] inline bool agreed_by_all_files(const Queue& q, bool answer) {
  for (const AskingFile* file = AskingFile::last; file != nullptr; file = file->next) {
    if (file->has_wgmma(q) == answer) continue;
    refuse<DeviceError>("some of this program's files were built for sm_90a and others were not, but they share their ",
                        "kernels; build all for the same GPUs");
  }
  return answer;
}

/// `most` clusters run at once.
inline Grid persistent_grid_on(Index most, Index tiles, int cluster) {
  const Index needed = ceil_div(tiles, cluster);
  const Index clusters = needed <= most ? needed : ceil_div(needed, ceil_div(needed, most > 0 ? most : 1));
  return Grid{.blocks = clusters * cluster, .cluster = cluster};
}

}  // namespace detail

/// Whether this program's kernels can use `mma_async` on the queue: on the CPU, or on a Hopper GPU if built for sm_90a.
/// Refuses a program whose files differ in that.
template <class Probe = detail::WgmmaProbe>
TEGEL_LAUNCHES bool has_mma_async(const Queue& q) {
  if (q.device().kind == DeviceKind::cpu) return true;
  if constexpr (detail::GpuBackend::kind == DeviceKind::cuda) {
    if (q.device().kind != DeviceKind::cuda || q.device().sm != 90) return false;
    using File = detail::ThisFile<Probe>;
    static_cast<void>(&File::listed);
    static const bool is_built = detail::agreed_by_all_files(q, File::has_wgmma(q));
    return is_built;
  } else {
    return false;
  }
}

/// A grid for `PersistentTiles`, in clusters of `cluster`: the fewest blocks that need no more rounds for the tiles
/// than one on each compute unit would.
inline Grid persistent_grid(const Queue& q, Index tiles, int cluster = 1) {
  if (tiles < 0 || cluster < 1) detail::refuse("persistent_grid: there are ", tiles, " tiles in clusters of ", cluster);
  // One of the CPU's workers runs a whole cluster.
  const Index units = q.device().compute_units;
  return detail::persistent_grid_on(q.device().kind == DeviceKind::cpu ? units : units / cluster, tiles, cluster);
}

}  // namespace TEGEL_NAMESPACE
