#pragma once

#ifdef __CUDA_ARCH__
#include "tegel/arch/cuda/mma.hpp"
#else
#include "tegel/arch/cpu/mma.hpp"
#endif
