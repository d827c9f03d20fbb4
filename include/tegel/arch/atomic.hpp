#pragma once

#ifdef __CUDA_ARCH__
#include "tegel/arch/cuda/atomic.hpp"
#elif defined(TEGEL_OPENCL_DEVICE)
#include "tegel/arch/opencl/atomic.hpp"
#else
#include "tegel/arch/cpu/atomic.hpp"
#endif
