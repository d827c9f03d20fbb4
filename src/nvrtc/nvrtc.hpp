#pragma once

#include <string>
#include <vector>

namespace tegel::nvrtc {

struct Header {
  const char* name;
  const char* text;
};

struct Output {
  std::string cubin;
  std::string ptx;
  std::string mangled_name;
};

/// NVIDIA's compiler library, loaded at run time.
class Library {
 public:
  /// See `compile_for_cuda`. Throws a DeviceError that says what to install.
  static Library find(const std::string& paths, int sm, int driver_version);

  /// As CUDA counts versions: 12060 for 12.6.
  int version() const { return version_; }

  /// `function` is the expression that names a __global__ function. Throws an Error with the compiler's words.
  Output compile(const std::string& source, const std::vector<Header>& headers, const std::string& function,
                 const std::vector<const char*>& options) const;

 private:
  explicit Library(void* handle);

  template <class Result = int, class... Arguments>
  Result call(const char* name, Arguments... arguments) const;

  bool knows(int sm) const;

  void* handle_;
  int version_ = 0;
};

}  // namespace tegel::nvrtc
