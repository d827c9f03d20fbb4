// An OpenCL library with one GPU that runs nothing. The variable MOCK_FLAW names what is wrong with it.
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "opencl/api.hpp"

using namespace tegel::opencl;

namespace {

constexpr Status invalid_value = -30;
char the_object;

bool has(std::string_view flaw) {
  const char* const given = std::getenv("MOCK_FLAW");
  return given != nullptr && given == flaw;
}

struct Reply {
  Size room;
  void* value;
  Size* size;

  template <class T>
  Status operator()(const T& answer) const {
    if (size != nullptr) *size = sizeof answer;
    if (value == nullptr) return 0;
    if (room < sizeof answer) return invalid_value;
    std::memcpy(value, &answer, sizeof answer);
    return 0;
  }
};

Status list_one(bool present, Handle* list, Count* count) {
  if (count != nullptr) *count = present ? 1 : 0;
  if (list != nullptr) *list = &the_object;
  return present ? 0 : -1;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter)
extern "C" {

Status clGetPlatformIDs(Count, Handle* list, Count* count) { return list_one(!has("no_driver"), list, count); }
Status clGetDeviceIDs(Handle, Flags, Count, Handle* list, Count* count) {
  return list_one(!has("no_device"), list, count);
}
Status clGetPlatformInfo(Handle, Count, Size room, void* value, Size* size) { return Reply{room, value, size}("Mock"); }

Status clGetDeviceInfo(Handle, Count question, Size room, void* value, Size* size) {
  const Reply reply{room, value, size};
  const Size widest[] = {512, 256, 32};
  switch (question) {
    case device_name:
      return reply("Mock GPU");
    case driver_version:
      return reply("1.5");
    case device_type:
      return reply(Flags{device_type_gpu});
    case device_version:
      return has("old") ? reply("OpenCL 1.2 Mock") : reply("OpenCL 3.0 Mock");
    case device_languages:
      return has("no_spirv") ? reply("") : reply("SPIR-V_1.0 SPIR-V_1.4");
    case device_svm:
      return reply(Flags{has("no_svm") ? 0U : 1U});
    case device_generic_pointers:
      return reply(Count{has("no_generic") ? 0U : 1U});
    case device_address_bits:
      return reply(Count{has("narrow") ? 32U : 64U});
    case device_extensions:
      return has("basic") ? reply("")
                          : reply(
                                "cl_khr_subgroup_ballot cl_khr_subgroup_shuffle cl_khr_int64_base_atomics "
                                "cl_khr_int64_extended_atomics");
    case device_profile:
      return has("embedded") ? reply("EMBEDDED_PROFILE") : reply("FULL_PROFILE");
    case device_double_features:
      return reply(Flags{has("basic") ? 0U : 63U});
    case device_atomics:
    case device_fences:
      return reply(Flags{has("block_scope") ? 19U : 127U});
    case device_variable_bytes:
      return reply(Size{has("no_variables") ? 0U : 65536U});
    case device_sub_group_sizes:
      return reply(Size{has("other_width") ? 16U : 32U});
    case device_units:
      return reply(Count{24});
    case device_threads:
      return reply(Size{512});
    case device_block_size:
      return reply(widest);
    case device_memory_bytes:
      return reply(Flags{1} << 33);
    case device_local_bytes:
      return reply(Flags{65536});
    default:
      return invalid_value;
  }
}

Handle clCreateProgramWithIL(Handle, const void*, Size, Status*) { return &the_object; }
Handle clCreateKernel(Handle, const char*, Status*) { return &the_object; }
Status clBuildProgram(Handle, Count, const Handle*, const char*, void*, void*) { return has("bad_build") ? -11 : 0; }

Status clGetProgramBuildInfo(Handle, Handle, Count, Size room, void* value, Size* size) {
  return Reply{room, value, size}("mock: no such instruction");
}

Status clGetKernelWorkGroupInfo(Handle, Handle, Count question, Size room, void* value, Size* size) {
  const Size threads = has("few_registers") ? 64 : 512;
  const Size local_bytes = has("greedy") ? 65536 : 0;
  return Reply{room, value, size}(question == kernel_threads ? threads : local_bytes);
}

Status clFinish(Handle) { return has("crash") ? -5 : 0; }
}
// NOLINTEND(readability-identifier-naming, readability-named-parameter)
