#pragma once

#include <cstdlib>
#include <cstring>

#include "tegel/runtime/open_queues.hpp"

#ifdef TEGEL_CHECKED
#include "tegel/runtime/check/checker.hpp"
#endif

// From a device's name to its back end.
namespace TEGEL_NAMESPACE::detail {

#ifdef TEGEL_CUDA_ONLY
inline constexpr bool has_cpu_backend = false;
#else
inline constexpr bool has_cpu_backend = true;
#endif

/// Refuses unless this program can reach GPU number `ordinal`.
[[gnu::cold]] inline const hooks::CudaHooks& cuda_hooks_for(int ordinal) {
  if (hooks::cuda_hooks == nullptr) {
    refuse<DeviceError>(
        "no such device: this program was built without CUDA, so it has only cpu; compile it with nvcc");
  }
  std::string why_none;
  const int count = hooks::cuda_hooks->count_devices(why_none);
  if (count == 0) {
    refuse<DeviceError>("no such device: cuda (", why_none, "); ",
                        has_cpu_backend ? "there is only cpu" : "this program was built for CUDA only");
  }
  if (ordinal >= count) {
    refuse<DeviceError>("no such device: cuda:", ordinal, "; there are ", has_cpu_backend ? "cpu and " : "",
                        "cuda:0 to cuda:", count - 1);
  }
  return *hooks::cuda_hooks;
}

/// N of a name "KIND:N"; -1 for any other name.
[[gnu::cold]] inline int ordinal_in(const char* name, const char* kind) {
  if (std::strncmp(name, kind, std::strlen(kind)) != 0) return -1;
  name += std::strlen(kind);
  const std::size_t digits = std::strspn(name, "0123456789");
  return digits >= 1 && digits <= 6 && name[digits] == '\0' ? static_cast<int>(std::strtol(name, nullptr, 10)) : -1;
}

#ifndef TEGEL_RUNTIME_FN
std::shared_ptr<hooks::Backend> open_backend(const std::string& given);
std::shared_ptr<hooks::Backend> open_default_backend();
std::shared_ptr<hooks::Backend> adopt_stream(CUstream_st* stream, const hooks::Allocator& allocator);
#else
TEGEL_RUNTIME_FN std::shared_ptr<hooks::Backend> adopt_stream(CUstream_st* stream, const hooks::Allocator& allocator) {
  return OpenQueues<>::add(cuda_hooks_for(0).adopt(stream, allocator));
}

/// Case and blanks do not matter. No name at all stands for the best device.
[[gnu::cold]] TEGEL_RUNTIME_FN std::shared_ptr<hooks::Backend> open_backend(const std::string& given) {
  std::string name;
  for (const char c : given) {
    if (static_cast<unsigned char>(c) > ' ') name += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
#ifdef TEGEL_CHECKED
  // The checker stands in for every device, so that a program need not change.
  for (const char* device : {"", "cpu", "cuda", "cuda:0", "opencl", "opencl:0"}) {
    using Wanted = hooks::checker::Wanted;
    if (name != device) continue;
    return OpenQueues<>::add(hooks::checker::open(name.empty()    ? Wanted::any
                                                  : name == "cpu" ? Wanted::cpu
                                                                  : Wanted::gpu));
  }
#endif
#ifdef TEGEL_CUDA_ONLY
  if (name.empty()) name = "cuda";
  if (name == "cpu") refuse<DeviceError>("no such device: cpu; this program was built for CUDA only");
#else
  if (std::string why_none; name.empty()) {
    name = hooks::cuda_hooks != nullptr && hooks::cuda_hooks->count_devices(why_none) > 0 ? "cuda" : "cpu";
    try {
      if (name == "cpu" && hooks::open_opencl != nullptr) return OpenQueues<>::add(hooks::open_opencl(-1));
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): the CPU is then the best device
    }
  }
  if (name == "cpu") return OpenQueues<>::add(hooks::open_cpu());
#endif
  if (const int ordinal = ordinal_in(name.c_str(), "opencl:"); name == "opencl" || ordinal >= 0) {
    if (hooks::open_opencl != nullptr) return OpenQueues<>::add(hooks::open_opencl(ordinal));
    refuse<DeviceError>("no such device: this program was built without OpenCL; build it with ",
                        "`tegel run --device opencl` or tegel_add_opencl_executable");
  }
  const int ordinal = name == "cuda" ? 0 : ordinal_in(name.c_str(), "cuda:");
  if (ordinal < 0) {
    refuse<DeviceError>("no such device: \"", given, "\"; the names are cpu, cuda and cuda:N, opencl and opencl:N");
  }
  return OpenQueues<>::add(cuda_hooks_for(ordinal).open(ordinal));
}

[[gnu::cold]] TEGEL_RUNTIME_FN std::shared_ptr<hooks::Backend> open_default_backend() {
  const char* const chosen = std::getenv("TEGEL_DEVICE");  // NOLINT(concurrency-mt-unsafe)
  if (chosen == nullptr || arch::is_checked) return open_backend("");
  try {
    return open_backend(chosen);
  } catch (const DeviceError& error) {
    refuse<DeviceError>("TEGEL_DEVICE: ", error.what());
  }
}
#endif

}  // namespace TEGEL_NAMESPACE::detail
