#pragma once

#ifdef __CUDA_ARCH__
#include "tegel/arch/cuda/sync.hpp"
#else
#include "tegel/arch/cpu/sync.hpp"
#endif
