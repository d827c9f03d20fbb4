#pragma once

#include "system.hpp"

// What this machine offers: compilers, GPUs and a CPU.
namespace tegel::cli {

/// CXX, split into words, or else the compiler that built the library.
Words host_compiler();

/// CUDACXX, or else nvcc from the PATH, CUDA_HOME or /usr/local/cuda.
std::optional<fs::path> find_nvcc();

/// Text that changes when the compiler does.
std::string compiler_identity(const Words& compiler);

/// Text that changes when the meaning of -march=native does.
std::string cpu_identity();

/// The distinct architectures of the usable GPUs, as in "sm_90a". Empty where there is no driver.
Words gpu_architectures();

}  // namespace tegel::cli
