#pragma once

#include "tegel/base/macros.hpp"

namespace TEGEL_NAMESPACE {

/// The devices for which a kernel is compiled. `gpu` is every device but the CPU; under nvcc such a kernel may be
/// `__device__`, and call `__device__` helpers.
enum class Target { any, cpu, gpu };

/// What a launch fixes at compile time: `q.launch<kernel, LaunchOptions{.max_threads = 256}>(...)`.
struct LaunchOptions {
  /// CUDA's launch bounds: the most threads a block will have, and the blocks that should fit on a multiprocessor.
  /// 0 leaves them open. A `Block<N>` sets the first by itself.
  int max_threads = 0;
  int min_blocks = 0;
  Target target = Target::any;
  /// The most tiles of each `Tiled` parameter that shared memory holds at once, from 1 to 8. A device gets as many as
  /// fit.
  int stages = 4;
  /// Programmatic dependent launch, from sm_90 on: the blocks take their places while the kernel before them still
  /// runs, and start once it has ended. That saves a microsecond or two between short kernels, and changes no result.
  bool dependent_launch = false;
};

}  // namespace TEGEL_NAMESPACE
