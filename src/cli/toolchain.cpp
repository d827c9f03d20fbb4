#include "toolchain.hpp"

#include <dlfcn.h>

#include <set>

#include "installation.hpp"

namespace tegel::cli {

Words host_compiler() {
  const std::string chosen = environment("CXX");
  if (find_program(chosen)) return {chosen};
  if (Words words = split_words(chosen); !words.empty()) {
    if (!find_program(words[0])) throw Failure("CXX names '" + words[0] + "', which is not a program");
    return words;
  }
  for (const char* name : {installation::compiler, "c++", "g++", "clang++"}) {
    if (const auto path = find_program(name)) return {*path};
  }
  throw Failure("no C++ compiler was found; install g++ 12 or clang 14 or later, or set CXX");
}

std::optional<fs::path> find_nvcc() {
  if (const std::string chosen = environment("CUDACXX"); !chosen.empty()) {
    if (auto path = find_program(chosen)) return path;
    throw Failure("CUDACXX names '" + chosen + "', which is not a program");
  }
  const std::string home = environment("CUDA_HOME");
  if (auto path = find_program("nvcc")) return path;
  return find_program((home.empty() ? "/usr/local/cuda" : home) + "/bin/nvcc");
}

std::string compiler_identity(const Words& compiler) {
  // The file alone would miss what stands behind a wrapper, and the version alone a rebuilt compiler.
  const fs::path file = fs::canonical(find_program(compiler[0]).value());
  Words command = compiler;
  command.emplace_back("--version");
  return file.string() + ' ' + std::to_string(fs::last_write_time(file).time_since_epoch().count()) + ' ' +
         capture(command, {"LC_ALL=C"}).output;
}

std::string cpu_identity() {
  const std::string all = try_read("/proc/cpuinfo").value_or("");
  std::string identity;
  for (const std::string_view line : split_lines(std::string_view(all).substr(0, all.find("\n\n")))) {
    for (const char* field : {"vendor_id", "cpu family", "model", "flags", "Features", "CPU part", "CPU implementer"}) {
      if (line.starts_with(field)) identity += line;
    }
  }
  return identity;
}

Words gpu_architectures() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (driver == nullptr) return {};
  const auto init = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  const auto get_count = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDeviceGetCount"));
  const auto get_device = reinterpret_cast<int (*)(int*, int)>(dlsym(driver, "cuDeviceGet"));
  const auto get_attribute = reinterpret_cast<int (*)(int*, int, int)>(dlsym(driver, "cuDeviceGetAttribute"));
  int count = 0;
  if (!init || !get_count || !get_device || !get_attribute || init(0) != 0 || get_count(&count) != 0) return {};

  constexpr int capability_major = 75, capability_minor = 76;  // values of CUdevice_attribute
  std::set<std::string> found;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0, high = 0, low = 0;
    if (get_device(&device, ordinal) != 0 || get_attribute(&high, capability_major, device) != 0 ||
        get_attribute(&low, capability_minor, device) != 0) {
      continue;
    }
    const int sm = high * 10 + low;
    if (sm >= 75) found.insert("sm_" + std::to_string(sm) + (sm == 90 ? "a" : ""));
  }
  return {found.begin(), found.end()};
}

}  // namespace tegel::cli
