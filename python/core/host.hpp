#pragma once

#include <nanobind/nanobind.h>

#include <string>

#include "tegel/export/abi.hpp"

// What this module does for all the libraries that it loads, during their calls and so without the GIL. Where Python
// code raises, the exception stays set, the call fails, and the dispatcher raises that exception.
namespace tegel::python {

extern const hooks::Host host;

/// The message of a fault that any library's kernel left on a GPU, or nothing.
std::string take_fault(int gpu);

/// Takes its memory from the `allocate` of a Family, which must outlive the call.
hooks::Allocator allocator_of(nanobind::handle allocate);

}  // namespace tegel::python
