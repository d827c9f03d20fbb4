#pragma once

#include "block_runner.hpp"

namespace tegel::cpu {

/// Runs a launch to its end on up to `workers` threads, and leaves a kernel's fault in `fault`. Throws where the launch
/// cannot start, or is interrupted. If it `may_grow`, and a GPU could hold all of its blocks at once, so can the CPU.
void run_grid(const hooks::CpuGrid& grid, int workers, FirstFault& fault, bool may_grow = false);

/// For a kernel's thread that may be waiting for a block that has not started: gives its launch one more worker, if
/// that may grow.
void add_worker();

}  // namespace tegel::cpu
