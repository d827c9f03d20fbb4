#pragma once

#include <string>

#include "tegel/plan/signature.hpp"

namespace TEGEL_NAMESPACE::detail {

struct Cubin {
  std::string image;
  /// Of its one kernel, mangled.
  std::string name;
  KernelSignature signature;
};

/// One kernel for GPUs of a compute capability, from the cache or else from NVRTC. `nvrtc` lists where that library may
/// lie, one path to a line. The first is taken that knows the GPU, and whose code a driver of that version runs.
Cubin compile_for_cuda(const KernelId& kernel, int sm, int driver_version, const std::string& nvrtc);

}  // namespace TEGEL_NAMESPACE::detail
