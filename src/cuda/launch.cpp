#include <vector>

#include "inside.hpp"
#include "runtime.hpp"

namespace tegel::plain {
namespace {

using detail::text;

/// A launch's arguments may launch too.
thread_local std::vector<Configuration> configurations;
std::size_t allowed_shared_bytes = 0;

/// Why CUDA would refuse the launch; empty if it would not.
std::string objection_to(const Kernel& kernel, const Configuration& launch) {
  static const cudaDeviceProp device = device_properties();
  const auto [x, y, z] = launch.threads;
  const std::uint64_t threads = std::uint64_t{x} * y * z;
  const unsigned most = kernel.most_threads != 0 ? kernel.most_threads : device.maxThreadsPerBlock;
  if (threads == 0 || launch.blocks.x == 0 || launch.blocks.y == 0 || launch.blocks.z == 0)
    return "it has no blocks or no threads";
  if (threads > most) return text("its blocks have ", threads, " threads, but at most ", most, " are allowed");
  if (z > static_cast<unsigned>(device.maxThreadsDim[2]))
    return text("its blocks have ", z, " threads along z, but at most ", device.maxThreadsDim[2], " are allowed");
  if (launch.blocks.x > INT32_MAX ||
      std::max(launch.blocks.y, launch.blocks.z) > static_cast<unsigned>(device.maxGridSize[1])) {
    return text("its grid has more than ", INT32_MAX, " blocks along x, or ", device.maxGridSize[1], " along y or z");
  }
  const std::size_t room = std::max(allowed_shared_bytes, device.sharedMemPerBlock);
  if (launch.shared_bytes <= room) return "";
  return text("it asks for ", launch.shared_bytes, " bytes of shared memory, but more than ", room,
              " need cudaFuncSetAttribute");
}

}  // namespace

void configure(dim3 blocks, dim3 threads, std::size_t shared_bytes, cudaStream_t stream) {
  configurations.push_back({blocks, threads, shared_bytes, stream});
}

void launch(const Kernel& kernel) {
  if (running_lane != nullptr) throw Error("a kernel cannot call or launch another");
  const Call call;
  const auto refuse = [&](cudaError_t error, const std::string& why) {
    engine().note_refusal(text("the launch of ", kernel.name, " is refused: ", why));
    call.status(error);
  };
  if (configurations.empty()) return refuse(cudaErrorMissingConfiguration, "it is called without <<<>>>");
  const Configuration configuration = configurations.back();
  configurations.pop_back();
  Order* const order = call.order_of(configuration.stream);
  if (order == nullptr) return refuse(cudaErrorInvalidResourceHandle, "its stream does not exist");
  if (const std::string why = objection_to(kernel, configuration); !why.empty())
    return refuse(cudaErrorInvalidValue, why);
  if (call.has_failed() || has_fault()) return;
  order->launch(kernel, configuration);
  running_lane = nullptr;
  end_launch_output();
}

void* shared(const SharedVariable& variable, const char* name) {
  const Inside inside(TEGEL_PC);
  return engine().shared(variable, name);
}

cudaError_t api::cudaFuncSetAttribute(const void* /*kernel*/, cudaFuncAttribute attribute, int value) {
  const Call call;
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return call.status();
  if (value < 0 || static_cast<std::size_t>(value) > device_properties().sharedMemPerBlockOptin)
    return call.status(cudaErrorInvalidValue);
  allowed_shared_bytes = std::max<std::size_t>(allowed_shared_bytes, value);
  return call.status();
}

}  // namespace tegel::plain
