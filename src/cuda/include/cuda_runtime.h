#pragma once

// CUDA for a host compiler. The `tegel` program includes this first, and rewrites what is not C++: see src/cli/rewrite.
// Template parameters here have long names, since programs define macros such as N.
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <new>
#include <utility>

#include "tegel/cuda/api.hpp"
#include "tegel/cuda/atomic.hpp"
#include "tegel/cuda/math.hpp"
#include "tegel/cuda/warp.hpp"

using namespace tegel::plain::api;

// One compile serves both sides, and takes the device's branches.
#define __CUDACC__ 1
#define __CUDA_ARCH__ TEGEL_CUDA_SM
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define CUDA_VERSION CUDART_VERSION

// By these, other headers tell that the runtime's are there.
#define __CUDA_RUNTIME_H__
#define __CUDA_RUNTIME_API_H__
#define __DRIVER_TYPES_H__

#define __global__ __global__
#define __device__ __device__
#define __host__ __host__
#define __shared__ __shared__
#define __constant__ __constant__
#define __managed__ __managed__
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) void()
#define __assume(condition) void()

#ifdef TEGEL_CHECKED
inline const bool tegel_is_checked = tegel::plain::use_checker();
#endif
