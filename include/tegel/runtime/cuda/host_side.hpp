#pragma once

#include <cstring>
#include <typeinfo>

#include "tegel/runtime/cuda/launch.hpp"

// Kernels of a program that a host compiler builds, while nvcc builds its device code alone. The `tegel` program links
// that code in, with a table from each compiler's names to the other's.
namespace tegel::hooks {

/// Has the template arguments of `arch::entry`.
template <class Call, int MaxThreads, int MinBlocks, bool Dependent>
struct DeviceEntry {};

extern "C" {
[[gnu::visibility("hidden")]] extern const unsigned char tegel_fatbin[];

/// For each `DeviceEntry` of the program, its type's name and its kernel's symbol, each with a NUL.
[[gnu::visibility("hidden")]] extern const char tegel_kernel_names[];
}

}  // namespace tegel::hooks

namespace TEGEL_NAMESPACE::detail::cuda {

[[gnu::cold]] inline CUkernel linked_kernel(const char* type) {
  static auto* const library = load_library(hooks::tegel_fatbin);
  const auto next = [](const char* name) { return name + std::strlen(name) + 1; };
  const char* name = hooks::tegel_kernel_names;
  while (*name != '\0' && std::strcmp(name, type) != 0) name = next(next(name));
  if (*name == '\0') refuse<DeviceError>("the program's device code lacks the kernel ", type);
  return kernel_in(library, next(name));
}

struct Launches {
  static constexpr DeviceKind kind = DeviceKind::cuda;
  using Queue = StreamBackend;

  template <class Call, int MaxThreads, int MinBlocks, bool Dependent>
  static Entry& entry() {
    static Entry one(linked_kernel(typeid(hooks::DeviceEntry<Call, MaxThreads, MinBlocks, Dependent>).name()),
                     Dependent);
    return one;
  }
};

/// A driver that is older than the toolkit may have GPUs, but cannot run these kernels.
inline const bool states_its_need = (least_driver_version = CUDA_VERSION / 1000 * 1000) > 0;

}  // namespace TEGEL_NAMESPACE::detail::cuda
