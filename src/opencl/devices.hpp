#pragma once

#include "features.hpp"
#include "tegel/runtime/opencl/launch.hpp"

namespace tegel::opencl {

/// What `list_devices` and `find_device` know besides.
struct Offer : hooks::opencl::Found {
  Handle handle = nullptr;
  Features features;
};

}  // namespace tegel::opencl
