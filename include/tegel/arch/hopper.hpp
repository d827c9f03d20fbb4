#pragma once

#include "tegel/arch/target.hpp"
#include "tegel/base/hopper_hooks.hpp"

// Hopper's primitives: warpgroups, mbarriers, the tensor memory accelerator (TMA) and wgmma. The CPU's body states
// each one's contract. Where `has_tma` or `has_wgmma` is false the functions compile, and do nothing.
namespace TEGEL_NAMESPACE::detail::arch {

/// What TMA knows of a tensor: the driver's encoding for a GPU, and a `BoxMap` for the CPU.
union alignas(128) TensorDescriptor {
  unsigned char encoded[128];
  hooks::BoxMap plain;
};
static_assert(sizeof(TensorDescriptor) == 128);

/// Whether nvcc builds this file for sm_90 or sm_90a, among others. It differs between files, so it has internal
/// linkage.
constexpr bool builds_for_hopper = [] {
  bool found = false;
#ifdef __CUDA_ARCH_LIST__
  constexpr int all[] = {__CUDA_ARCH_LIST__};
  for (const int built : all) found |= built == 900;
#endif
  return found;
}();

#ifndef __CUDA_ARCH__
// Only GPUs from sm_80 to sm_89 have a use for these. Each is one arrival at an mbarrier, which for the second counts
// only once the thread's `copy_async`s have landed.
void arrive_once(std::uint64_t* barrier);
void arrive_after_copies(std::uint64_t* barrier);
#endif

}  // namespace TEGEL_NAMESPACE::detail::arch

#ifdef __CUDA_ARCH__
#include "tegel/arch/cuda/hopper.hpp"
#include "tegel/arch/cuda/wgmma.hpp"
#elif defined(TEGEL_OPENCL_DEVICE)
#include "tegel/arch/opencl/hopper.hpp"
#else
#include "tegel/arch/cpu/hopper.hpp"
#endif
