#include "features.hpp"

#include <map>

namespace tegel::opencl {
namespace {

// The numbers are those of the SPIR-V specification.
Features used_by(std::span<const std::uint32_t> spirv) {
  constexpr std::size_t header_words = 5;
  constexpr std::uint32_t op_capability = 17, op_constant = 43, op_variable = 59, op_memory_barrier = 225;
  constexpr std::uint32_t op_atomic_load = 227, op_atomic_xor = 242;
  constexpr std::uint32_t float64 = 10, int64_atomics = 12, cross_workgroup = 5, sequential_semantics = 0x10;
  Features used;
  std::map<std::uint32_t, std::uint32_t> constants;
  for (std::size_t at = header_words; at < spirv.size(); at += spirv[at] >> 16) {
    const std::uint32_t op = spirv[at] & 0xFFFF;
    if (op == op_constant) constants[spirv[at + 2]] = spirv[at + 3];
    used.doubles |= op == op_capability && spirv[at + 1] == float64;
    used.wide_atomics |= op == op_capability && spirv[at + 1] == int64_atomics;
    used.device_atomics |= op >= op_atomic_load && op <= op_atomic_xor;
    used.acquire_release_fences |= op == op_memory_barrier;
    used.sequential_fences |= op == op_memory_barrier && (constants[spirv[at + 2]] & sequential_semantics) != 0;
    used.global_variables |= op == op_variable && spirv[at + 3] == cross_workgroup;
  }
  return used;
}

}  // namespace

Features features_of(Handle device) {
  const std::string extensions = ask_list(cl().GetDeviceInfo, device, device_extensions);
  // OpenCL 2 has every order and scope, and does not know the questions.
  const auto offers = [&](Count question, Flags wanted) {
    return (ask(cl().GetDeviceInfo, wanted, device, question) & wanted) == wanted;
  };
  return {.doubles = ask(cl().GetDeviceInfo, Flags{0}, device, device_double_features) != 0,
          .wide_atomics = extensions.find("cl_khr_int64_base_atomics") != std::string::npos &&
                          extensions.find("cl_khr_int64_extended_atomics") != std::string::npos,
          .device_atomics = offers(device_atomics, device_scope),
          .acquire_release_fences = offers(device_fences, device_scope | acquire_release),
          .sequential_fences = offers(device_fences, device_scope | sequentially_consistent),
          .global_variables = ask(cl().GetDeviceInfo, Size{0}, device, device_variable_bytes) > 0};
}

std::string lacking(const Features& offered, std::span<const std::uint32_t> spirv) {
  const Features used = used_by(spirv);
  if (used.doubles && !offered.doubles)
    return "doubles (cl_khr_fp64), which the device lacks; compute in float, and write 0.5F for 0.5";
  if (used.wide_atomics && !offered.wide_atomics)
    return "64-bit atomics (cl_khr_int64_base_atomics and cl_khr_int64_extended_atomics), which the device lacks";
  if (used.device_atomics && !offered.device_atomics)
    return "atomics across blocks, which the device lacks; print and require use them too";
  if (used.acquire_release_fences && !offered.acquire_release_fences)
    return "fences or ordered atomics across blocks, which the device lacks";
  if (used.sequential_fences && !offered.sequential_fences)
    return "atomic_fence, but the device lacks sequentially consistent fences";
  if (used.global_variables && !offered.global_variables)
    return "text or tables in global memory, but the device lacks program-scope global variables";
  return "";
}

}  // namespace tegel::opencl
