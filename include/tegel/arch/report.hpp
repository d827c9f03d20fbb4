#pragma once

#ifdef __CUDA_ARCH__
#include "tegel/arch/cuda/report.hpp"
#else
#include "tegel/arch/cpu/report.hpp"
#endif
