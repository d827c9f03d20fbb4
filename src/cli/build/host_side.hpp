#pragma once

#include "job.hpp"

// Most of nvcc's time goes into a file's host code, since it cannot use a precompiled header. So the host compiler
// builds that side by itself, wherever this gives the same program, and nvcc's kernels are linked in as data.
namespace tegel::cli {

class HostSide {
 public:
  /// `cuda_includes` are nvcc's own -I flags, and `architectures` the value of its __CUDA_ARCH_LIST__.
  HostSide(const Job& whole, const fs::path& work, const Words& cuda_includes, const std::string& architectures);

  /// False if the code may mean something else to nvcc.
  bool preprocess();

  /// False if the host compiler does not understand it.
  bool compile();

  /// Leaves a file named "program". False unless each kernel that the host launches is clearly one of the device's.
  bool link(const fs::path& fatbin, std::string_view ptx);

  const std::string& warnings() const { return warnings_; }

 private:
  Job job_;
  fs::path work_;
  std::unique_ptr<Compilation> compilation_;
  std::string warnings_;
};

}  // namespace tegel::cli
