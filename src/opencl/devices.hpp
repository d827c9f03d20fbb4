#pragma once

#include "api.hpp"
#include "tegel/runtime/opencl/launch.hpp"

namespace tegel::opencl {

/// What `list_devices` and `find_device` know besides.
struct Offer : hooks::opencl::Found {
  Handle handle = nullptr;
};

}  // namespace tegel::opencl
