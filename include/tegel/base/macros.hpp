#pragma once

#if defined(__CUDACC_VER_MAJOR__) && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1206
#error "Tegel needs CUDA 12.6 or later; install a newer toolkit, and put its nvcc first on the PATH"
#endif

/// Marks a function that kernels may call, or that is a kernel. It compiles for every back end.
#ifdef __CUDACC__
#define TEGEL_FN __host__ __device__ __forceinline__
#elif defined(__HIP__)  // clang's mode with a pass for the host and one for a device
#define TEGEL_FN __attribute__((host, device)) inline
#else
#define TEGEL_FN inline
#endif

// As TEGEL_FN, for the library's large functions that kernels seldom call: inlining them all takes nvcc minutes.
#ifdef __CUDACC__
#define TEGEL_LARGE_FN __host__ __device__ __noinline__ inline
#elif defined(__HIP__)
#define TEGEL_LARGE_FN __attribute__((host, device, noinline)) inline
#else
#define TEGEL_LARGE_FN inline
#endif

/// Marks a lambda written in host code that kernels will call. nvcc takes it only with `--extended-lambda`.
#ifdef __CUDACC__
#define TEGEL_LAMBDA __host__ __device__
#elif defined(__HIP__)
#define TEGEL_LAMBDA __attribute__((host, device))
#else
#define TEGEL_LAMBDA
#endif

// Before a TEGEL_FN template that calls what it is given: host code may give it a host function.
#ifdef __CUDACC__
#define TEGEL_CALLS_ANY _Pragma("nv_exec_check_disable")
#else
#define TEGEL_CALLS_ANY
#endif

// With TEGEL_CUDA_ONLY no kernel is compiled for the CPU, and a program links nothing of Tegel's.
#ifdef TEGEL_CUDA_ONLY
#ifndef __CUDACC__
#error "TEGEL_CUDA_ONLY leaves out the CPU back end; compile with nvcc"
#endif
#undef TEGEL_REAL_THREADS
#define TEGEL_NO_CPU_KERNELS
#endif

// The `tegel` program defines TEGEL_HOST_SIDE where a host compiler builds a CUDA program, and nvcc only its kernels.
#if defined(__CUDACC__) || defined(TEGEL_HOST_SIDE)
#define TEGEL_LAUNCHES_CUDA
#endif

// With TEGEL_REAL_THREADS the CPU runs block-level kernels as a GPU does. That code differs from the plain build's,
// so it gets names of its own and a linker cannot mix the two up. So do the checker's build, which implies it, and the
// builds with bounds checks or for CUDA only.
#ifdef TEGEL_CHECKED
#ifdef __CUDACC__
#error "a checked build runs on the CPU; compile it with g++ or clang, and use TEGEL_BOUNDS_CHECKS under nvcc"
#endif
#ifndef TEGEL_REAL_THREADS
#define TEGEL_REAL_THREADS
#endif
#undef TEGEL_BOUNDS_CHECKS
#define TEGEL_NAMESPACE tegel::inline checked
#elif defined(TEGEL_CUDA_ONLY) && defined(TEGEL_BOUNDS_CHECKS)
#define TEGEL_NAMESPACE tegel::inline cuda_only_bounds_checked
#elif defined(TEGEL_CUDA_ONLY)
#define TEGEL_NAMESPACE tegel::inline cuda_only
#elif defined(TEGEL_BOUNDS_CHECKS)
#define TEGEL_NAMESPACE tegel::inline bounds_checked
#elif defined(TEGEL_REAL_THREADS)
#define TEGEL_NAMESPACE tegel::inline real_threads
#else
#define TEGEL_NAMESPACE tegel
#endif

// The library holds the ops' plans, compiled once. Builds with names of their own take them from the headers, unless
// they link the checker's copy, as those of the `tegel` program do.
#ifdef TEGEL_BUILDS_RUNTIME
#define TEGEL_PLAN [[gnu::used]] inline
#elif defined(TEGEL_CHECKED) && defined(TEGEL_LINKS_RUNTIME)
#define TEGEL_PLAN
#elif defined(TEGEL_CUDA_ONLY) || defined(TEGEL_BOUNDS_CHECKS) || defined(TEGEL_REAL_THREADS)
#define TEGEL_INLINE_PLANS
#define TEGEL_PLAN inline
#else
#define TEGEL_PLAN
#endif

// Marks host functions that every program needs. They would be a fifth of a small build, so the library holds them
// beside the plans. A file with a GPU's back end keeps its own, which find that back end even from a shared library.
#ifdef TEGEL_BUILDS_RUNTIME
#define TEGEL_RUNTIME_FN [[gnu::used]] inline
#elif defined(TEGEL_INLINE_PLANS) || defined(TEGEL_LAUNCHES_CUDA) || defined(TEGEL_OPENCL)
#define TEGEL_RUNTIME_FN inline
#endif

// Marks a class that few programs use. Were it no template, every build would instantiate the templates that it calls.
#define TEGEL_LAZY template <class = void>

// NVRTC compiles a kernel alone, and has no strings, exceptions or other host code.
#ifndef __CUDACC_RTC__
#define TEGEL_HAS_HOST
#endif

// Types are the same under nvcc and a host compiler, but only nvcc's functions can start CUDA kernels. Every function
// that launches carries this tag, so that the linker keeps both versions.
#if defined(TEGEL_LAUNCHES_CUDA) && defined(TEGEL_HAS_HOST)
#define TEGEL_LAUNCHES __attribute__((abi_tag("cuda")))
#elif defined(__HIP__)
#define TEGEL_LAUNCHES __attribute__((abi_tag("offload")))
#else
#define TEGEL_LAUNCHES
#endif
