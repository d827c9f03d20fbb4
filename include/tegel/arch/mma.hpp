#pragma once

#ifdef __CUDA_ARCH__
#include "tegel/arch/cuda/mma.hpp"
#elif defined(TEGEL_OPENCL_DEVICE)
#include "tegel/arch/opencl/mma.hpp"
#else
#include "tegel/arch/cpu/mma.hpp"
#endif
