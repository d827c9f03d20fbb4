#pragma once

#include "tegel/plan/signature.hpp"

namespace tegel::python {

/// What a build of kernel.cpp offers as the symbol `tegel_kernel`.
struct CpuKernel {
  using Start = void (*)(void* backend, const hooks::CpuGrid& grid);

  detail::KernelSignature signature;
  /// Runs the kernel through `start`, or else under the checker. Returns the checker's report if it has errors.
  const char* (*run)(const detail::arch::Geometry& grid, Index shared_bytes, const void* call, Start start,
                     void* backend);
};

}  // namespace tegel::python
