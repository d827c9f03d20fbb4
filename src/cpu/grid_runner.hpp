#pragma once

#include "block_runner.hpp"

namespace tegel::cpu {

/// Runs a launch to its end on up to `workers` threads, and leaves a kernel's fault in `fault`. Throws where the launch
/// cannot start, or is interrupted.
void run_grid(const hooks::CpuGrid& grid, int workers, FirstFault& fault);

}  // namespace tegel::cpu
