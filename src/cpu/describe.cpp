#include "describe.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <string_view>

#include "tegel/base/error.hpp"
#include "tegel/base/scheduler_hooks.hpp"

namespace tegel::cpu {
namespace {

/// An environment variable without the blanks around it; empty if it is not set.
std::string_view setting(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  std::string_view rest = value != nullptr ? value : "";
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
  return rest.substr(0, rest.find_last_not_of(" \t\r\n") + 1);
}

/// The number that is all of `digits`, or -1.
int number_in(std::string_view digits) {
  int number = -1;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  return error == std::errc() && end == digits.end() ? number : -1;
}

/// Those that this process may run on.
int cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
}

int workers() {
  constexpr int most = 1024;
  const std::string_view asked = setting("TEGEL_THREADS");
  if (asked.empty()) {
    // Launchers such as torchrun share a machine's cores out by this list, whose first number is for the outer level.
    const std::string_view levels = setting("OMP_NUM_THREADS");
    const int share = number_in(levels.substr(0, levels.find_first_of(", ")));
    return std::clamp(share > 0 ? share : cores(), 1, most);
  }
  const int count = number_in(asked);
  if (count < 1 || count > most) {
    detail::refuse<DeviceError>("TEGEL_THREADS is \"", std::string(asked), "\", but must be a number from 1 to ", most);
  }
  return count;
}

std::atomic<int> last_sm = 90;

void take_limits(Device& device) {
  constexpr struct {
    int sm;
    Index shared_kib;
  } gpus[] = {{75, 64},  {80, 163},  {86, 99},   {87, 163}, {89, 99},
              {90, 227}, {100, 227}, {103, 227}, {120, 99}, {121, 99}};
  const std::string_view asked = setting("TEGEL_ARCH");
  std::string_view digits = asked.empty() ? "90" : asked;
  if (digits.starts_with("sm_")) digits.remove_prefix(3);
  if (digits.ends_with('a') || digits.ends_with('f')) digits.remove_suffix(1);
  std::string known;
  for (const auto& gpu : gpus) {
    if (gpu.sm == number_in(digits)) {
      last_sm = device.sm = gpu.sm;
      device.limits.shared_bytes = gpu.shared_kib * 1024;
      if (gpu.sm >= 90) device.limits.cluster_blocks = hooks::max_cluster_blocks;
      return;
    }
    known += detail::text(" sm_", gpu.sm);
  }
  detail::refuse<DeviceError>("TEGEL_ARCH is \"", std::string(asked), "\", but must be one of", known);
}

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

}  // namespace

Device describe() {
  static const std::string name = processor_name();
  Device device;
  device.id = "cpu";
  device.name = name;
  device.compute_units = workers();
  device.memory_bytes = Index{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  take_limits(device);
  return device;
}

}  // namespace tegel::cpu

int tegel::hooks::imitated_sm() { return cpu::last_sm; }
