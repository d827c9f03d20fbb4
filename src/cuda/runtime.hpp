#pragma once

#include <chrono>
#include <mutex>
#include <set>
#include <tegel/cuda/api.hpp>

#include "engine.hpp"

// The state behind the runtime's calls.
namespace tegel::plain {

struct Stream {
  std::unique_ptr<Order> order = engine().open_stream();
  /// Whether it is ordered with the legacy default stream.
  bool is_blocking = true;
};

struct Event {
  bool has_timing;
  bool is_recorded = false;
  Mark mark{};
  std::chrono::steady_clock::time_point time{};
};

/// One call of the runtime. Calls from several host threads take turns.
class Call {
 public:
  Call();

  /// What a call returns, and `cudaGetLastError` remembers. After a kernel's fault, that fault.
  cudaError_t status(cudaError_t error = cudaSuccess) const;

  /// Whether a fault has spoilt the device.
  bool has_failed() const { return status() != cudaSuccess; }

  /// The order of a stream's next work. Null for a handle that is none.
  Order* order_of(cudaStream_t stream) const;

  /// The host has waited: kernels' output appears, and so do their faults.
  cudaError_t wait_for(const Mark& mark) const;
  cudaError_t wait_for_all() const;

 private:
  std::lock_guard<std::recursive_mutex> lock_;
};

/// From a kernel's thread. It takes effect when the host next waits.
void raise_fault(cudaError_t fault);
bool has_fault();

/// Prints what kernels have printed. `end_launch_output` comes after each launch.
void flush_output();
void end_launch_output();

cudaDeviceProp device_properties();

}  // namespace tegel::plain
