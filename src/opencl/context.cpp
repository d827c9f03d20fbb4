#include "context.hpp"

#include <array>
#include <cstring>
#include <utility>

#include "tegel/arch/opencl/protocol.hpp"

namespace tegel::opencl {
namespace {

using namespace hooks::opencl;
using detail::refuse;

/// The parts of the launch's kernel, among those of its file.
std::array<std::string_view, part_count> parts_of(const Launch& launch) {
  for (const char* next = launch.kernels;;) {
    std::array<std::string_view, part_count> parts;
    for (std::string_view& part : parts) {
      std::uint32_t size = 0;
      std::memcpy(&size, next, sizeof size);
      part = {next + sizeof size, size};
      next += sizeof size + size;
      if (parts[name_part].empty()) {
        refuse<DeviceError>(launch.shown_name(), " was not compiled for the device; its launch must not depend on ",
                            "which pass of the compiler reads it");
      }
    }
    if (parts[name_part] == launch.name) return parts;
  }
}

}  // namespace

Context& Context::of(const Offer& offer) {
  static std::mutex mutex;
  static auto* const contexts = new std::map<const Offer*, Context*>;
  const std::lock_guard lock(mutex);
  Context*& context = (*contexts)[&offer];
  if (context == nullptr) context = new Context(offer);
  return *context;
}

Context::Context(const Offer& device) : offer(device) {
  Status status = 0;
  handle = cl().CreateContext(nullptr, 1, &offer.handle, nullptr, nullptr, &status);
  check(status, "opening a device");
}

void* Context::allocate(std::size_t bytes) {
  constexpr std::size_t alignment = 256;  // more than a driver has to offer
  std::size_t room = bytes + alignment;
  void* const start = cl().SVMAlloc(handle, read_write, room, 0);
  if (start == nullptr) return nullptr;
  void* memory = start;
  std::align(alignment, bytes, memory, room);
  const std::lock_guard lock(mutex_);
  allocations_[memory] = {start, bytes};
  return memory;
}

void Context::release(void* memory, Handle queue) noexcept {
  const std::lock_guard lock(mutex_);
  void* start = allocations_.extract(memory).mapped().start;
  cl().EnqueueSVMFree(queue, 1, &start, nullptr, nullptr, 0, nullptr, nullptr);
  cl().Flush(queue);
}

bool Context::owns(const void* address) const {
  const std::lock_guard lock(mutex_);
  auto found = allocations_.upper_bound(address);
  if (found-- == allocations_.begin()) return false;
  return std::less_equal<const void*>()(address, static_cast<const char*>(found->first) + found->second.bytes);
}

Context::Variants& Context::variants_of(const Launch& launch) {
  std::pair<const char*, std::string> key(launch.kernels, launch.name);
  if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second;
  const auto parts = parts_of(launch);
  if (!parts[refusal_part].empty()) {
    refuse<DeviceError>(launch.shown_name(), " cannot run on ", offer.device.id, ": it uses ",
                        std::string(parts[refusal_part]));
  }
  return kernels_[std::move(key)] = {{}, {}, parts[portable_part], offer.has_warps ? parts[sub_groups_part] : ""};
}

Kernel Context::build(std::string_view spirv, const Launch& launch) const {
  std::vector<std::uint32_t> aligned(spirv.size() / 4);
  std::memcpy(aligned.data(), spirv.data(), spirv.size());
  if (const std::string need = lacking(offer.features, aligned); !need.empty())
    refuse<DeviceError>(launch.shown_name(), " cannot run on ", offer.device.id, ": it uses ", need);
  const bool rounds = (ask(cl().GetDeviceInfo, Flags{0}, offer.handle, device_float_features) & rounds_division) != 0;
  // Without a version Intel's driver looks for OpenCL 1.2's atomics, which take no generic pointers.
  std::string options =
      ask_list(cl().GetDeviceInfo, offer.handle, device_version) < "OpenCL 3" ? "-cl-std=CL2.0" : "-cl-std=CL3.0";
  if (rounds) options += " -cl-fp32-correctly-rounded-divide-sqrt";
  Status status = 0;
  const Owned program(cl().CreateProgramWithIL(handle, aligned.data(), spirv.size(), &status), cl().ReleaseProgram);
  if (status == 0) status = cl().BuildProgram(program.get(), 1, &offer.handle, options.c_str(), nullptr, nullptr);
  Kernel kernel;
  if (status == 0) kernel.handle = cl().CreateKernel(program.get(), kernel_name, &status);
  if (status != 0) {
    const std::string log = program ? ask_list(cl().GetProgramBuildInfo, program.get(), offer.handle, build_log) : "";
    refuse<DeviceError>("the driver of ", offer.device.id, " (", offer.driver, ") cannot build ", launch.shown_name(),
                        ": ", status_text(status), log.empty() ? ", and it left no log" : ". Its log:\n", log);
  }
  const auto fact = [&](Count question) {
    return static_cast<Index>(ask(cl().GetKernelWorkGroupInfo, Size{0}, kernel.handle, offer.handle, question));
  };
  kernel.most_threads = fact(kernel_threads);
  kernel.own_shared_bytes = fact(kernel_local_bytes);
  return kernel;
}

const Kernel& Context::admit(const Launch& launch) {
  const std::lock_guard lock(mutex_);
  Variants& variants = variants_of(launch);
  const Index threads = Index{launch.threads[0]} * launch.threads[1] * launch.threads[2];
  const Kernel* kernel = nullptr;
  // Drivers differ in how they cut a block into sub-groups, unless its rows hold whole ones.
  const bool has_whole_warps = launch.threads[0] % 32 == 0;
  if (has_whole_warps && !variants.sub_groups_code.empty()) {
    try {
      variants.sub_groups = build(std::exchange(variants.sub_groups_code, {}), launch);
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): a driver may refuse the width, and the other serves
    }
  }
  if (has_whole_warps && variants.sub_groups.handle != nullptr) {
    const std::array block{Size(launch.threads[0]), Size(launch.threads[1]), Size(launch.threads[2])};
    const Size width = ask(cl().GetKernelSubGroupInfo, Size{0}, variants.sub_groups.handle, offer.handle,
                           kernel_sub_group_size, sizeof block, block.data());
    if (width == 32 && threads <= variants.sub_groups.most_threads) kernel = &variants.sub_groups;
  }
  if (kernel == nullptr) {
    if (variants.portable.handle == nullptr) variants.portable = build(variants.portable_code, launch);
    kernel = &variants.portable;
  }
  if (threads > kernel->most_threads) {
    refuse<LimitError>("a block has ", threads, " threads, but ", offer.device.id, " runs ", launch.shown_name(),
                       " with at most ", kernel->most_threads, "; launch fewer");
  }
  const Index room = offer.device.limits.shared_bytes + collective_bytes;
  if (launch.shared_bytes + kernel->own_shared_bytes > room) {
    refuse<LimitError>("a block needs ", launch.shared_bytes, " bytes of shared memory and ", kernel->own_shared_bytes,
                       " more for its collectives, but at most ", room, " in all are allowed");
  }
  return *kernel;
}

// The arguments go in a buffer, since a driver need not take more than 1,024 bytes of them.
Command Context::prepare(const Launch& launch) {
  const Kernel& kernel = admit(launch);
  Status status = 0;
  Owned call(
      cl().CreateBuffer(handle, read_only | copy_from_host, launch.call_bytes, const_cast<void*>(launch.call), &status),
      cl().ReleaseMemObject);
  check(status, "passing a kernel's arguments");
  Command command{&kernel, std::move(call), {}, {}, {launch.ends[0], launch.ends[1]}, Size(launch.shared_bytes)};
  for (int axis = 0; axis < 3; ++axis) {
    command.block_threads[axis] = launch.threads[axis];
    command.all_threads[axis] = launch.threads[axis] * launch.blocks[axis];
  }
  return command;
}

void Context::enqueue(const Command& command, Handle queue, Handle journal) {
  const std::lock_guard lock(mutex_);
  Handle kernel = command.kernel->handle;
  const auto pass = [&](Parameter parameter, Size bytes, const void* value) {
    check(cl().SetKernelArg(kernel, parameter, bytes, value), "passing a kernel's arguments");
  };
  Handle call = command.call.get();
  pass(call_parameter, sizeof call, &call);
  pass(journal_parameter, sizeof journal, &journal);
  pass(arena_parameter, std::max<Size>(command.shared_bytes, 128), nullptr);
  pass(end_x_parameter, sizeof(Index), &command.ends[0]);
  pass(end_y_parameter, sizeof(Index), &command.ends[1]);

  // The driver must know all memory that a kernel reaches through pointers, and they may lie anywhere in its arguments.
  std::vector<void*> reachable;
  reachable.reserve(allocations_.size());
  for (const auto& entry : allocations_) reachable.push_back(entry.second.start);
  if (!reachable.empty()) {
    check(cl().SetKernelExecInfo(kernel, kernel_svm_pointers, reachable.size() * sizeof(void*), reachable.data()),
          "passing a kernel's memory");
  }
  check(cl().EnqueueNDRangeKernel(queue, kernel, 3, nullptr, command.all_threads, command.block_threads, 0, nullptr,
                                  nullptr),
        "launching a kernel");
  check(cl().Flush(queue), "launching a kernel");
}

}  // namespace tegel::opencl
