#include "toolchain.hpp"

#include "build/source.hpp"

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

Words on_demand_flags() {
  fs::path nvrtc = environment("TEGEL_NVRTC");
  if (const std::optional<fs::path> nvcc = find_nvcc(); nvrtc.empty() && nvcc) {
    for (const char* folder : {"lib", "lib64"}) {
      const fs::path own = fs::canonical(*nvcc).parent_path().parent_path() / folder / "libnvrtc.so";
      if (fs::exists(own)) nvrtc = fs::canonical(own);
    }
  }
  return nvrtc.empty() ? Words{} : Words{"-DTEGEL_NVRTC_PATH=" + c_literal(nvrtc.string())};
}

std::string compiler_identity(const Words& compiler) {
  // The file alone would miss what stands behind a wrapper, and the version alone a rebuilt compiler.
  const fs::path file = fs::canonical(find_program(compiler[0]).value());
  Words command = compiler;
  command.emplace_back("--version");
  return file.string() + ' ' + std::to_string(fs::last_write_time(file).time_since_epoch().count()) + ' ' +
         capture(command, {"LC_ALL=C"}).output;
}

Words checked_flags(const std::string& identity) {
  return split_words(is_clang(identity) ? installation::checked_clang_flags : installation::checked_gcc_flags);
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

std::vector<Gpu> cuda_gpus(std::string& why_none) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  why_none = "there is no NVIDIA driver (libcuda.so.1); install one if this machine has an NVIDIA GPU";
  if (driver == nullptr) return {};
  const auto call = [&](const char* name, auto... arguments) {
    const auto function = reinterpret_cast<int (*)(decltype(arguments)...)>(dlsym(driver, name));
    return function != nullptr && function(arguments...) == 0;
  };
  int count = 0;
  why_none = "NVIDIA's driver finds no GPU; see what nvidia-smi says, and whether CUDA_VISIBLE_DEVICES is set";
  if (!call("cuInit", 0U) || !call("cuDeviceGetCount", &count)) return {};

  // Values of CUdevice_attribute.
  constexpr int multiprocessors = 16, capability_major = 75, capability_minor = 76, most_shared_bytes = 97;
  std::vector<Gpu> gpus(count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0;
    if (!call("cuDeviceGet", &device, ordinal)) continue;
    const auto attribute = [&](int which) {
      int value = 0;
      return call("cuDeviceGetAttribute", &value, which, device) ? value : 0;
    };
    char name[256] = "GPU";
    call("cuDeviceGetName", &name[0], int{sizeof name}, device);
    Gpu& gpu = gpus[ordinal];
    gpu = {name, attribute(capability_major) * 10 + attribute(capability_minor), attribute(multiprocessors), 0,
           attribute(most_shared_bytes)};
    call("cuDeviceTotalMem_v2", &gpu.memory_bytes, device);
  }
  return gpus;
}

Words gpu_architectures() {
  std::set<std::string> found;
  for (std::string why_none; const Gpu& gpu : cuda_gpus(why_none)) {
    if (gpu.is_usable()) found.insert("sm_" + std::to_string(gpu.sm) + (gpu.sm == 90 ? "a" : ""));
  }
  return {found.begin(), found.end()};
}

fs::path opencl_compile_script() { return installation::data_dir() / "src/opencl/compiler/compile"; }
fs::path opencl_setup_script() { return installation::data_dir() / "scripts/setup-opencl"; }
Words opencl_launcher() { return {"bash", opencl_compile_script(), installation::include_dir()}; }

std::string opencl_tools() {
  Words command = opencl_launcher();
  command.emplace_back("--check");
  const Finished finished = capture(command);
  if (finished.status != 0) throw Failure(finished.output.substr(0, finished.output.find_last_not_of('\n') + 1));
  return finished.output;
}

}  // namespace tegel::cli
