#pragma once

#include "tegel/base/scheduler_hooks.hpp"

// Kernels that need too much stack.
namespace tegel::cpu {

/// Throws a LimitError where the kernel's own frame holds more than a GPU's thread may have.
void demand_local_memory(const hooks::CpuGrid& grid);

/// From now on, a kernel that overflows a stack of the calling thread says so as the program ends. That is for what no
/// frame shows beforehand: recursion, and functions that were not inlined.
void report_stack_overflows();

}  // namespace tegel::cpu
