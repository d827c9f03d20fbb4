#pragma once

#include "tegel/base/checker_hooks.hpp"
#include "tegel/base/error.hpp"
#include "tegel/base/macros.hpp"

// A file is compiled once for the host and once for each other device. Each header in this folder includes the current
// pass's body from cuda/, opencl/ or cpu/; all bodies of one name declare the same TEGEL_FN functions.
#if defined(__CUDA_ARCH__) || defined(TEGEL_OPENCL_DEVICE)
#define TEGEL_DEVICE_PASS
#endif

/// Before a loop: ask a GPU compiler to unroll it whole, or not at all. CPU compilers choose for themselves.
#ifdef TEGEL_DEVICE_PASS
#define TEGEL_UNROLL _Pragma("unroll")
#define TEGEL_NO_UNROLL _Pragma("unroll 1")
#else
#define TEGEL_UNROLL
#define TEGEL_NO_UNROLL
#endif

// Before a loop in which no turn reads what another writes. GCC then vectorises it with no test for overlaps.
#if defined(__clang__) || defined(__CUDACC__) || defined(TEGEL_DEVICE_PASS)
#define TEGEL_INDEPENDENT
#else
#define TEGEL_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace TEGEL_NAMESPACE::detail::arch {

/// Whether the code being compiled is the host's, and so the CPU back end's.
#ifdef TEGEL_DEVICE_PASS
inline constexpr bool on_host = false;
#else
inline constexpr bool on_host = true;
#endif

/// The compute capability being compiled for, as in sm_90; 0 on any other device.
#ifdef __CUDA_ARCH__
inline constexpr int sm = __CUDA_ARCH__ / 10;
#else
inline constexpr int sm = 0;
#endif

/// Whether the code being compiled is a GPU's under CUDA, or the CPU's, which can imitate one.
inline constexpr bool is_like_cuda = on_host || sm != 0;

/// The compute capability whose paths kernels take: on the CPU, the one that it imitates.
TEGEL_FN int running_sm() {
#ifdef TEGEL_DEVICE_PASS
  return sm;
#else
  return hooks::imitated_sm();
#endif
}

/// Whether a fault is taking the calling thread out of its kernel, so that a destructor must wait for nothing.
TEGEL_FN bool is_unwinding() {
#if defined(TEGEL_DEVICE_PASS) || defined(__CUDACC_RTC__)
  return false;
#else
  return std::uncaught_exceptions() > 0;
#endif
}

/// Of the compute capabilities that this file is built for, the one whose code a GPU runs; 0 if there is none.
TEGEL_LAUNCHES inline int built_for([[maybe_unused]] int gpu_sm) {
  int best = 0;
#ifdef __CUDA_ARCH_LIST__
  constexpr int ascending[] = {__CUDA_ARCH_LIST__};
  for (const int built : ascending) best = built / 10 <= gpu_sm ? built / 10 : best;
#endif
  return best;
}

/// Whether the CPU back end gives a block-level kernel its real threads, and not one thread with SIMD loops.
#ifdef TEGEL_REAL_THREADS
inline constexpr bool cpu_runs_real_threads = true;
#else
inline constexpr bool cpu_runs_real_threads = false;
#endif

/// Whether kernels run under the checker, which has a scheduler of its own.
#ifdef TEGEL_CHECKED
inline constexpr bool is_checked = true;
namespace scheduler = hooks::checker;
#else
inline constexpr bool is_checked = false;
namespace scheduler = hooks;
#endif

/// Whether tensors check their coordinates, under the checker or not.
#ifdef TEGEL_BOUNDS_CHECKS
inline constexpr bool checks_bounds = true;
#else
inline constexpr bool checks_bounds = is_checked;
#endif

/// Whether, in the code being compiled, every thread of a block runs a block-level kernel.
inline constexpr bool real_threads = !on_host || cpu_runs_real_threads;

/// Throws an ArgumentError made of `parts` unless `holds`. GPU code cannot throw, and skips the check.
template <class... Parts>
TEGEL_FN constexpr void demand([[maybe_unused]] bool holds, [[maybe_unused]] Parts... parts) {
#ifndef TEGEL_DEVICE_PASS
  if (holds) return;
  TEGEL_TELL_CHECKER(about_to_refuse());
  refuse(parts...);
#endif
}

}  // namespace TEGEL_NAMESPACE::detail::arch
