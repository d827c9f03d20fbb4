#pragma once

#include <span>

#include "api.hpp"

namespace tegel::opencl {

/// What OpenCL leaves to each device, and only some kernels need.
struct Features {
  bool doubles = false;
  bool wide_atomics = false;
  bool device_atomics = false;
  bool acquire_release_fences = false;
  bool sequential_fences = false;
  bool global_variables = false;
};

Features features_of(Handle device);

/// What a module of SPIR-V uses and the device lacks, with what to do about it; empty if it can run.
std::string lacking(const Features& offered, std::span<const std::uint32_t> spirv);

}  // namespace tegel::opencl
