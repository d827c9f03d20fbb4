#pragma once

#ifdef __CUDA_ARCH__
#include "tegel/arch/cuda/atomic.hpp"
#else
#include "tegel/arch/cpu/atomic.hpp"
#endif
