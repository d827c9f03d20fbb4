#include "nvrtc/nvrtc.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <sstream>

#include "tegel/base/error.hpp"

// NVRTC's functions are called by name. Its header comes only with the library, a download of 90 MB that a build for
// the CPU does not need. Each function returns 0 for success.
namespace tegel::nvrtc {

using detail::refuse, detail::text;

template <class Result, class... Arguments>
Result Library::call(const char* name, Arguments... arguments) const {
  void* const function = dlsym(handle_, name);
  if (function == nullptr) refuse<DeviceError>("the library that should be NVRTC has no ", name);
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

Library::Library(void* handle) : handle_(handle) {
  int major = 0;
  int minor = 0;
  call("nvrtcVersion", &major, &minor);
  version_ = major * 1000 + minor * 10;
}

bool Library::knows(int sm) const {
  int count = 0;
  call("nvrtcGetNumSupportedArchs", &count);
  std::vector<int> known(count);
  call("nvrtcGetSupportedArchs", known.data());
  return std::ranges::count(known, sm) > 0;
}

Library Library::find(const std::string& paths, int sm, int driver_version) {
  std::string objections;
  std::istringstream lines(paths);
  for (std::string path; std::getline(lines, path);) {
    void* const handle = dlopen(path.c_str(), RTLD_NOW);
    if (handle == nullptr) {
      objections += text("; ", dlerror());  // NOLINT(concurrency-mt-unsafe)
      continue;
    }
    const Library found(handle);
    const std::string version = text(found.version_ / 1000, ".", found.version_ % 1000 / 10);
    const char* objection = found.knows(sm) ? nullptr : "does not know this GPU";
    if (found.version_ / 1000 > driver_version / 1000) objection = "needs a newer driver";
    if (found.version_ < 12060) objection = "is older than 12.6";
    if (objection != nullptr) {
      objections += text("; ", path, " has version ", version, ", which ", objection);
      continue;
    }
    // NVRTC asks for this by name, and a wheel's folder is on no search path.
    dlopen(std::filesystem::path(path).replace_filename("libnvrtc-builtins.so." + version).c_str(), RTLD_NOW);
    return found;
  }
  refuse<DeviceError>(
      "ops on a GPU need NVRTC: pip install 'tegel[cuda]', or install CUDA's toolkit, or set TEGEL_NVRTC to ",
      "the path of libnvrtc.so", objections);
}

Output Library::compile(const std::string& source, const std::vector<Header>& headers, const std::string& function,
                        const std::vector<const char*>& options) const {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const Header& header : headers) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  const auto check = [&](int status, const std::string& log = "") {
    if (status == 0) return;
    refuse<Error>("NVRTC cannot compile ", function, ": ", call<const char*>("nvrtcGetErrorString", status), "\n", log);
  };
  void* program = nullptr;
  check(call("nvrtcCreateProgram", &program, source.c_str(), "kernel.cu", static_cast<int>(headers.size()),
             texts.data(), names.data()));
  const auto destroy = [this](void** made) { call("nvrtcDestroyProgram", made); };
  const std::unique_ptr<void*, decltype(destroy)> owner(&program, destroy);
  const auto get = [&](const std::string& product) {
    std::size_t size = 0;
    check(call(text("nvrtcGet", product, "Size").c_str(), program, &size));
    std::string bytes(size, '\0');
    check(call(text("nvrtcGet", product).c_str(), program, bytes.data()));
    return bytes;
  };
  check(call("nvrtcAddNameExpression", program, function.c_str()));
  const int status = call("nvrtcCompileProgram", program, static_cast<int>(options.size()), options.data());
  const std::string log = get("ProgramLog");
  check(status, log.substr(0, log.find('\0')));
  const char* mangled = nullptr;
  check(call("nvrtcGetLoweredName", program, function.c_str(), &mangled));
  return {get("CUBIN"), get("PTX"), mangled};
}

}  // namespace tegel::nvrtc
