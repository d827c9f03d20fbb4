#include "kernels.hpp"

#include <dlfcn.h>
#include <nanobind/nanobind.h>

#include "../tegel/kernel.hpp"
#include "tegel/export/values.hpp"

namespace tegel::python {
namespace {

namespace nb = nanobind;

/// The bytes that a function of _kernels.py returns. What it raises stays raised, for the dispatcher to pass on.
template <class... Arguments>
std::string ask(const char* function, Arguments... arguments) {
  const nb::gil_scoped_acquire gil;
  try {
    return nb::cast<nb::bytes>(nb::module_::import_("tegel._kernels").attr(function)(arguments...)).c_str();
  } catch (nb::python_error& error) {
    error.restore();
    throw Error("a kernel could not be built");
  }
}

const CpuKernel* load_cpu_kernel(const detail::KernelId& id, bool checked) {
  const std::string path = ask("build_for_cpu", id.of->header, to_string(id).c_str(), checked);
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  const void* const kernel = library != nullptr ? dlsym(library, "tegel_kernel") : nullptr;
  if (kernel == nullptr) detail::refuse<Error>("cannot load ", id, ": ", dlerror());
  return static_cast<const CpuKernel*>(kernel);
}

}  // namespace

detail::Machine machine_for(const Queue& q, bool checked) {
  const Device& device = q.device();
  const bool is_gpu = device.kind == DeviceKind::cuda;
  if (checked && is_gpu) {
    detail::refuse<DeviceError>("the arrays lie on ", device.id,
                                ", but the checker runs on the CPU; pass copies that are there");
  }
  return {device.compute_units, device.limits.shared_bytes, device.limits.cluster_blocks,
          !is_gpu && !checked,  is_gpu && device.sm == 90,  is_gpu};
}

void launch_step(Queue& q, const detail::Step& step, bool checked) {
  if (q.device().kind == DeviceKind::cuda) return detail::launch_on_demand(q, step, [] { return ask("nvrtc_paths"); });
  const CpuKernel* const kernel = detail::loaded_once<const CpuKernel*>(
      step.kernel, int{checked}, [&] { return load_cpu_kernel(step.kernel, checked); });
  const detail::BoundStep bound(q.device(), step, kernel->signature);
  const auto start = [](void* cpu, const hooks::CpuGrid& grid) { static_cast<hooks::CpuBackend*>(cpu)->run(grid); };
  auto& cpu = static_cast<hooks::CpuBackend&>(const_cast<hooks::Backend&>(q.backend(detail::Trusted{})));
  const char* const report = kernel->run(bound.grid, bound.shared_bytes, bound.call, start, &cpu);
  if (report != nullptr) throw detail::exported::CheckFailed(report);
}

}  // namespace tegel::python
