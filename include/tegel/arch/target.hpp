#pragma once

#include "tegel/base/error.hpp"
#include "tegel/base/macros.hpp"

// nvcc compiles a file once for the host and once for each GPU. Each header in this folder includes the current pass's
// body from cuda/ or cpu/; all bodies of one name declare the same TEGEL_FN functions.

/// Before a loop: ask a GPU compiler to unroll it whole, or not at all. CPU compilers choose for themselves.
#ifdef __CUDA_ARCH__
#define TEGEL_UNROLL _Pragma("unroll")
#define TEGEL_NO_UNROLL _Pragma("unroll 1")
#else
#define TEGEL_UNROLL
#define TEGEL_NO_UNROLL
#endif

namespace TEGEL_NAMESPACE::detail::arch {

/// The compute capability being compiled for, as in sm_90; 0 on the CPU.
#ifdef __CUDA_ARCH__
inline constexpr int sm = __CUDA_ARCH__ / 10;
#else
inline constexpr int sm = 0;
#endif

/// Whether the CPU back end gives a block-level kernel its real threads, and not one thread with SIMD loops.
#ifdef TEGEL_REAL_THREADS
inline constexpr bool cpu_runs_real_threads = true;
#else
inline constexpr bool cpu_runs_real_threads = false;
#endif

/// Whether, in the code being compiled, every thread of a block runs a block-level kernel.
inline constexpr bool real_threads = sm != 0 || cpu_runs_real_threads;

/// Throws an ArgumentError made of `parts` unless `holds`. GPU code cannot throw, and skips the check.
template <class... Parts>
TEGEL_FN constexpr void demand([[maybe_unused]] bool holds, [[maybe_unused]] Parts... parts) {
#ifndef __CUDA_ARCH__
  if (!holds) refuse(parts...);
#endif
}

}  // namespace TEGEL_NAMESPACE::detail::arch
