#pragma once

#include "process.hpp"

// What this machine offers: compilers, GPUs and a CPU.
namespace tegel::cli {

/// CXX, split into words, or else the compiler that built the library.
Words host_compiler();

/// CUDACXX, or else nvcc from the PATH, CUDA_HOME or /usr/local/cuda.
std::optional<fs::path> find_nvcc();

/// The flags with which a CUDA build leaves its ops' kernels to NVRTC: that of TEGEL_NVRTC, or else nvcc's. None if
/// there is neither.
Words on_demand_flags();

/// Text that changes when the compiler does.
std::string compiler_identity(const Words& compiler);

inline bool is_clang(const std::string& identity) { return identity.find("clang version") != std::string::npos; }

/// What a compiler of that identity needs for a checked build.
Words checked_flags(const std::string& identity);

/// Text that changes when the meaning of -march=native does.
std::string cpu_identity();

struct Gpu {
  std::string name;
  int sm = 0;
  int multiprocessors = 0;
  std::size_t memory_bytes = 0;
  int shared_bytes = 0;

  bool is_usable() const { return sm >= 75; }
};

/// What NVIDIA's driver lists, in its order. Where that is nothing, `why_none` says why and what to install.
std::vector<Gpu> cuda_gpus(std::string& why_none);

/// The distinct architectures of the usable GPUs, as in "sm_90a". Empty where there is no driver.
Words gpu_architectures();

/// The script that stands in for the compiler in OpenCL builds, and the one that installs what it needs.
fs::path opencl_compile_script();
fs::path opencl_setup_script();

/// The words that go before a compiler's command line to make it an OpenCL build.
Words opencl_launcher();

/// Text that changes when the tools of OpenCL builds do. Throws a Failure that names a missing one.
std::string opencl_tools();

}  // namespace tegel::cli
