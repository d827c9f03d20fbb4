#include "api.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>

#include "tegel/base/error.hpp"

namespace tegel::opencl {
namespace {

using detail::refuse;

std::string setting(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : "";
}

/// The loader that setup-opencl installed, which also finds the system's drivers; or else the system's own.
std::string library_name() {
  if (std::string chosen = setting("TEGEL_OPENCL_LIBRARY"); !chosen.empty()) return chosen;
  std::string home = setting("TEGEL_OPENCL_HOME");
  if (home.empty()) {
    const std::string data = setting("XDG_DATA_HOME");
    home = (data.empty() ? setting("HOME") + "/.local/share" : data) + "/tegel/opencl";
  }
  const std::string own = home + "/driver/lib/libOpenCL.so.1";
  return access(own.c_str(), F_OK) == 0 ? own : "libOpenCL.so.1";
}

Api load() {
  const std::string name = library_name();
  void* const library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    refuse<DeviceError>("there is no OpenCL library (", dlerror(), "); ",
                        setup_advice);  // NOLINT(concurrency-mt-unsafe)
  }
  const auto find = [&](const char* function) {
    void* const address = dlsym(library, function);
    if (address == nullptr) refuse<DeviceError>(name, " lacks ", function, " of OpenCL 2.1; ", setup_advice);
    return address;
  };
#define TEGEL_CL_FIND(name, ...) reinterpret_cast<decltype(Api::name)>(find("cl" #name)),
  return {TEGEL_CL_FUNCTIONS(TEGEL_CL_FIND)};
#undef TEGEL_CL_FIND
}

}  // namespace

const Api& cl() {
  static const Api api = load();
  return api;
}

std::string status_text(Status status) {
  constexpr struct {
    Status status;
    const char* meaning;
  } known[] = {
      {-2, "the device is not available"},    {-3, "the driver has no compiler"}, {-4, "the device is out of memory"},
      {-5, "the device is out of resources"}, {-6, "the host is out of memory"},  {-11, "the build failed"},
      {-14, "an earlier command failed"},     {-30, "an invalid value"},          {-54, "an invalid block size"},
      {-59, "an invalid operation"},          {-63, "an invalid grid size"}};
  for (const auto& entry : known) {
    if (entry.status == status) return detail::text(entry.meaning, " (error ", status, ")");
  }
  return detail::text("error ", status);
}

void check(Status status, const char* doing) {
  if (status != 0) refuse<DeviceError>("OpenCL failed while ", doing, ": ", status_text(status));
}

}  // namespace tegel::opencl
