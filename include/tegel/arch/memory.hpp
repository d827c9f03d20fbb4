#pragma once

#ifdef __CUDA_ARCH__
#include "tegel/arch/cuda/memory.hpp"
#else
#include "tegel/arch/cpu/memory.hpp"
#endif
