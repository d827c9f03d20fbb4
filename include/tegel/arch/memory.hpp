#pragma once

#ifdef __CUDA_ARCH__
#include "tegel/arch/cuda/memory.hpp"
#elif defined(TEGEL_OPENCL_DEVICE)
#include "tegel/arch/opencl/memory.hpp"
#else
#include "tegel/arch/cpu/memory.hpp"
#endif
