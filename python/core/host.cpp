#include "host.hpp"

#include <unistd.h>

#include <unordered_map>

#include "tegel/runtime/cuda/faults.hpp"

namespace tegel::python {
namespace {

namespace nb = nanobind;

detail::cuda::FaultList gpu_faults;

bool is_interrupted() noexcept {
  // Python runs signal handlers on its main thread alone.
  if (gettid() != getpid() || Py_IsInitialized() == 0) return false;
  const nb::gil_scoped_acquire gil;
  return PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0;
}

/// What keeps each allocation. It is never destroyed, since a library may release memory as the process ends.
std::unordered_map<void*, nb::object>& owners() {
  static auto* const all = new std::unordered_map<void*, nb::object>;
  return *all;
}

void* allocate(void* function, std::size_t bytes, int gpu, CUstream_st* /*stream*/) {
  const nb::gil_scoped_acquire gil;
  if (PyErr_Occurred() != nullptr) return nullptr;
  try {
    const nb::object made = nb::handle(static_cast<PyObject*>(function))(bytes, gpu);
    if (made.is_none()) return nullptr;
    void* const memory = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(made[0]));
    owners().emplace(memory, made);
    return memory;
  } catch (nb::python_error& error) {
    error.restore();
    return nullptr;
  }
}

void release(void* /*function*/, void* memory) {
  if (Py_IsInitialized() == 0) return;
  const nb::gil_scoped_acquire gil;
  const nb::error_scope keeps_exception;
  // Dropping the owner may let go of the GIL, so it leaves the map first.
  const auto owner = owners().extract(memory);
}

}  // namespace

const hooks::Host host{hooks::run_team, is_interrupted, &gpu_faults};

std::string take_fault(int gpu) { return gpu_faults.take(gpu); }

hooks::Allocator allocator_of(nb::handle function) {
  return function.is_none() ? hooks::Allocator{} : hooks::Allocator{allocate, release, function.ptr()};
}

}  // namespace tegel::python
