#pragma once

#include <dlpack/dlpack.h>
#include <nanobind/nanobind.h>

#include <string>

#include "tegel/export/abi.hpp"

namespace tegel::python {

namespace nb = nanobind;
using namespace hooks::exported;

/// A call that cannot be made because of one argument.
struct Refusal {
  Status status;
  std::string message;
};

/// Reads None, a number, a list of integers, a DLPack capsule, or a tuple of a capsule, its true dtype's name or None,
/// and whether it is read-only. The capsule keeps the memory. Returns a tensor's GPU, and -1 for all else.
int read_value(nb::handle object, Value& value);

/// The same for a writable array whose library has described it.
int read_description(const DLTensor& tensor, Value& value);

nb::object result_of(const Value& value);

}  // namespace tegel::python
