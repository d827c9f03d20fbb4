#pragma once

#ifdef __CUDA_ARCH__
#include "tegel/arch/cuda/sync.hpp"
#elif defined(TEGEL_OPENCL_DEVICE)
#include "tegel/arch/opencl/sync.hpp"
#else
#include "tegel/arch/cpu/sync.hpp"
#endif
