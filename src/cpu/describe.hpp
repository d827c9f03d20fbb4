#pragma once

#include "tegel/runtime/device.hpp"

namespace tegel::cpu {

/// This machine, with the workers that TEGEL_THREADS asks for and the limits of the GPU that TEGEL_ARCH names.
Device describe();

}  // namespace tegel::cpu
