#pragma once

#ifdef __CUDA_ARCH__
#include "tegel/arch/cuda/report.hpp"
#elif defined(TEGEL_OPENCL_DEVICE)
#include "tegel/arch/opencl/report.hpp"
#else
#include "tegel/arch/cpu/report.hpp"
#endif
