#include <cstdio>

#include "cli/toolchain.hpp"
#include "command.hpp"
#include "tegel/runtime/opencl/launch.hpp"

namespace tegel::cli {
namespace {

using detail::text;

void show_line(const std::string& id, const std::string& line) { std::printf("%-10s%s\n", id.c_str(), line.c_str()); }

/// `problem` is empty for a device that can be used.
void show(const Device& device, const std::string& remark, const std::string& problem) {
  const Device::Limits& limits = device.limits;
  show_line(device.id, device.name + " (" + remark + ')');
  show_line("", text(device.compute_units, " compute units, ", device.memory_bytes >> 20, " MiB of memory"));
  show_line("", text("a block: ", limits.threads, " threads (", limits.block_size[0], " x ", limits.block_size[1],
                     " x ", limits.block_size[2], "), ", limits.shared_bytes, " bytes of shared memory; ",
                     limits.cluster_blocks > 1 ? text("clusters of ", limits.cluster_blocks) : "no clusters"));
  if (!problem.empty()) show_line("", "cannot be used: " + problem);
}

/// What f() throws; empty if nothing.
template <class F>
std::string problem_of(F f) {
  try {
    f();
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

void show_cpu() {
  const std::string problem = problem_of([] {
    const Device device = hooks::open_cpu()->device;
    show(device, text("with the limits of sm_", device.sm), problem_of(host_compiler));
  });
  if (!problem.empty()) show_line("cpu", "cannot be used: " + problem);
}

void show_cuda() {
  std::string why_none;
  const std::vector<Gpu> gpus = cuda_gpus(why_none);
  if (gpus.empty()) return show_line("cuda", "none: " + why_none);
  const std::string no_compiler = problem_of([] {
    if (!find_nvcc()) throw Failure("nvcc was not found; install CUDA 12.6 or later, or set CUDACXX");
  });
  for (int ordinal = 0; const Gpu& gpu : gpus) {
    Device device{DeviceKind::cuda,
                  text("cuda:", ordinal++),
                  gpu.name,
                  gpu.sm,
                  gpu.multiprocessors,
                  static_cast<Index>(gpu.memory_bytes),
                  0,
                  {.shared_bytes = gpu.shared_bytes}};
    if (gpu.sm >= 90) device.limits.cluster_blocks = hooks::max_cluster_blocks;
    show(device, text("sm_", gpu.sm), gpu.is_usable() ? no_compiler : "Tegel needs a GPU of sm_75 or later");
  }
}

void show_opencl() {
  std::string why_none;
  const std::vector<hooks::opencl::Found> all = hooks::opencl::list_devices(why_none);
  if (all.empty()) show_line("opencl", "none: " + why_none);
  const std::string no_compiler = problem_of(opencl_tools);
  bool has_driver = false;
  for (const hooks::opencl::Found& found : all) {
    const char* const warps = found.has_warps ? ", warps are sub-groups" : ", warps meet in local memory";
    has_driver |= found.problem.empty();
    show(found.device, found.driver + (found.problem.empty() ? warps : ""),
         found.problem.empty() ? no_compiler : found.problem);
  }
  if (!has_driver) show_line("", "to set OpenCL up, run " + opencl_setup_script().string());
}

}  // namespace

Action define_devices(CLI::App& command) {
  command.description("List the devices, their limits, and what the unusable ones need");
  return [](const Words& arguments) {
    if (!arguments.empty()) throw Failure("devices takes no arguments, but got '" + arguments[0] + "'");
    show_cpu();
    show_cuda();
    show_opencl();
    return 0;
  };
}

}  // namespace tegel::cli
