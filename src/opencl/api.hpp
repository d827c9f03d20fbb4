#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

// The part of OpenCL that Tegel calls, loaded at run time. It is declared here because this is part of the library,
// which builds with a compiler alone: the Khronos headers would cost every user a package or a download, also those who
// never use OpenCL. tests/opencl compares each number and signature with those headers.
namespace tegel::opencl {

using Handle = void*;
using Status = std::int32_t;
using Count = std::uint32_t;
using Flags = std::uint64_t;
using Size = std::size_t;

// X(name here, name after CL_, value)
#define TEGEL_CL_CONSTANTS(X)                                              \
  X(platform_name, PLATFORM_NAME, 0x0902)                                  \
  X(device_type, DEVICE_TYPE, 0x1000)                                      \
  X(device_type_gpu, DEVICE_TYPE_GPU, 4)                                   \
  X(device_type_all, DEVICE_TYPE_ALL, 0xFFFFFFFF)                          \
  X(device_units, DEVICE_MAX_COMPUTE_UNITS, 0x1002)                        \
  X(device_threads, DEVICE_MAX_WORK_GROUP_SIZE, 0x1004)                    \
  X(device_block_size, DEVICE_MAX_WORK_ITEM_SIZES, 0x1005)                 \
  X(device_address_bits, DEVICE_ADDRESS_BITS, 0x100D)                      \
  X(device_float_features, DEVICE_SINGLE_FP_CONFIG, 0x101B)                \
  X(rounds_division, FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 128)                \
  X(device_cache_bytes, DEVICE_GLOBAL_MEM_CACHE_SIZE, 0x101E)              \
  X(device_memory_bytes, DEVICE_GLOBAL_MEM_SIZE, 0x101F)                   \
  X(device_local_bytes, DEVICE_LOCAL_MEM_SIZE, 0x1023)                     \
  X(device_name, DEVICE_NAME, 0x102B)                                      \
  X(driver_version, DRIVER_VERSION, 0x102D)                                \
  X(device_version, DEVICE_VERSION, 0x102F)                                \
  X(device_extensions, DEVICE_EXTENSIONS, 0x1030)                          \
  X(device_svm, DEVICE_SVM_CAPABILITIES, 0x1053)                           \
  X(device_languages, DEVICE_IL_VERSION, 0x105B)                           \
  X(device_generic_pointers, DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT, 0x1069) \
  X(device_profile, DEVICE_PROFILE, 0x102E)                                \
  X(device_double_features, DEVICE_DOUBLE_FP_CONFIG, 0x1032)               \
  X(device_variable_bytes, DEVICE_MAX_GLOBAL_VARIABLE_SIZE, 0x104D)        \
  X(device_atomics, DEVICE_ATOMIC_MEMORY_CAPABILITIES, 0x1063)             \
  X(device_fences, DEVICE_ATOMIC_FENCE_CAPABILITIES, 0x1064)               \
  X(acquire_release, DEVICE_ATOMIC_ORDER_ACQ_REL, 2)                       \
  X(sequentially_consistent, DEVICE_ATOMIC_ORDER_SEQ_CST, 4)               \
  X(device_scope, DEVICE_ATOMIC_SCOPE_DEVICE, 32)                          \
  X(device_sub_group_sizes, DEVICE_SUB_GROUP_SIZES_INTEL, 0x4108)          \
  X(queue_properties, QUEUE_PROPERTIES, 0x1093)                            \
  X(queue_profiling, QUEUE_PROFILING_ENABLE, 2)                            \
  X(read_write, MEM_READ_WRITE, 1)                                         \
  X(read_only, MEM_READ_ONLY, 4)                                           \
  X(copy_from_host, MEM_COPY_HOST_PTR, 32)                                 \
  X(build_log, PROGRAM_BUILD_LOG, 0x1183)                                  \
  X(kernel_threads, KERNEL_WORK_GROUP_SIZE, 0x11B0)                        \
  X(kernel_local_bytes, KERNEL_LOCAL_MEM_SIZE, 0x11B2)                     \
  X(kernel_svm_pointers, KERNEL_EXEC_INFO_SVM_PTRS, 0x11B6)                \
  X(kernel_sub_group_size, KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, 0x2033)  \
  X(command_end, PROFILING_COMMAND_END, 0x1283)

#define TEGEL_CL_CONSTANT(name, official, value) inline constexpr Count name = value;
TEGEL_CL_CONSTANTS(TEGEL_CL_CONSTANT)
#undef TEGEL_CL_CONSTANT

// X(name after cl, result, parameters...)
#define TEGEL_CL_FUNCTIONS(X)                                                                                         \
  X(GetPlatformIDs, Status, Count, Handle*, Count*)                                                                   \
  X(GetPlatformInfo, Status, Handle, Count, Size, void*, Size*)                                                       \
  X(GetDeviceIDs, Status, Handle, Flags, Count, Handle*, Count*)                                                      \
  X(GetDeviceInfo, Status, Handle, Count, Size, void*, Size*)                                                         \
  X(CreateContext, Handle, const std::intptr_t*, Count, const Handle*, void*, void*, Status*)                         \
  X(CreateCommandQueueWithProperties, Handle, Handle, Handle, const Flags*, Status*)                                  \
  X(ReleaseCommandQueue, Status, Handle)                                                                              \
  X(CreateBuffer, Handle, Handle, Flags, Size, void*, Status*)                                                        \
  X(ReleaseMemObject, Status, Handle)                                                                                 \
  X(SVMAlloc, void*, Handle, Flags, Size, Count)                                                                      \
  X(CreateProgramWithIL, Handle, Handle, const void*, Size, Status*)                                                  \
  X(CreateProgramWithSource, Handle, Handle, Count, const char**, const Size*, Status*) /* for peers */               \
  X(BuildProgram, Status, Handle, Count, const Handle*, const char*, void*, void*)                                    \
  X(GetProgramBuildInfo, Status, Handle, Handle, Count, Size, void*, Size*)                                           \
  X(ReleaseProgram, Status, Handle)                                                                                   \
  X(CreateKernel, Handle, Handle, const char*, Status*)                                                               \
  X(SetKernelArg, Status, Handle, Count, Size, const void*)                                                           \
  X(SetKernelExecInfo, Status, Handle, Count, Size, const void*)                                                      \
  X(GetKernelWorkGroupInfo, Status, Handle, Handle, Count, Size, void*, Size*)                                        \
  X(GetKernelSubGroupInfo, Status, Handle, Handle, Count, Size, const void*, Size, void*, Size*)                      \
  X(EnqueueNDRangeKernel, Status, Handle, Handle, Count, const Size*, const Size*, const Size*, Count, const Handle*, \
    Handle*)                                                                                                          \
  X(EnqueueReadBuffer, Status, Handle, Handle, Count, Size, Size, void*, Count, const Handle*, Handle*)               \
  X(EnqueueWriteBuffer, Status, Handle, Handle, Count, Size, Size, const void*, Count, const Handle*, Handle*)        \
  X(EnqueueSVMMemcpy, Status, Handle, Count, void*, const void*, Size, Count, const Handle*, Handle*)                 \
  X(EnqueueSVMFree, Status, Handle, Count, void**, void*, void*, Count, const Handle*, Handle*)                       \
  X(EnqueueMarkerWithWaitList, Status, Handle, Count, const Handle*, Handle*)                                         \
  X(EnqueueBarrierWithWaitList, Status, Handle, Count, const Handle*, Handle*)                                        \
  X(WaitForEvents, Status, Count, const Handle*)                                                                      \
  X(GetEventProfilingInfo, Status, Handle, Count, Size, void*, Size*)                                                 \
  X(ReleaseEvent, Status, Handle)                                                                                     \
  X(Flush, Status, Handle)                                                                                            \
  X(Finish, Status, Handle)

struct Api {
#define TEGEL_CL_MEMBER(name, result, ...) result (*name)(__VA_ARGS__);  // NOLINT(bugprone-macro-parentheses)
  TEGEL_CL_FUNCTIONS(TEGEL_CL_MEMBER)
#undef TEGEL_CL_MEMBER
};

/// How to get a driver, for the end of a message.
inline constexpr const char* setup_advice =
    "install a driver that takes SPIR-V, such as PoCL 7.1, which Tegel's script setup-opencl brings";

/// Loads OpenCL's library on first use. Throws a DeviceError where there is none.
const Api& cl();

/// Throws a DeviceError, unless `status` is success.
void check(Status status, const char* doing);
std::string status_text(Status status);

using Owned = std::unique_ptr<void, Status (*)(Handle)>;

/// The answer of one of the clGet...Info functions; `otherwise` if the driver does not know the question.
template <class T, class Query, class... Subject>
T ask(Query query, T otherwise, Subject... subject) {
  T answer{};
  return query(subject..., sizeof answer, &answer, nullptr) == 0 ? answer : otherwise;
}

/// The same for a string or a vector, which is empty if the driver does not know.
template <class List = std::string, class Query, class... Subject>
List ask_list(Query query, Subject... subject) {
  Size bytes = 0;
  if (query(subject..., 0, nullptr, &bytes) != 0) return {};
  List answer(bytes / sizeof(typename List::value_type), 0);
  if (query(subject..., bytes, answer.data(), nullptr) != 0) return {};
  while (!answer.empty() && answer.back() == 0) answer.pop_back();
  return answer;
}

}  // namespace tegel::opencl
