#pragma once

#include <unistd.h>

#include <cstdlib>

#include "tegel/arch/target.hpp"
#include "tegel/runtime/backend.hpp"
#include "tegel/runtime/spin_lock.hpp"

namespace TEGEL_NAMESPACE::detail {

inline bool open_queues_locked = false;

/// The back ends that are open. Those that are left when the program ends report their faults then.
TEGEL_LAZY class OpenQueues {
 public:
  static std::shared_ptr<hooks::Backend> add(std::shared_ptr<hooks::Backend> backend) {
    // Each is registered once its driver has started, and so runs before that ends. CUDA's faults outlive their queues,
    // and have a handler of their own. The checker's are findings.
    if (backend->device.kind == DeviceKind::cpu && !arch::is_checked) report_at_exit<DeviceKind::cpu>();
    if (backend->device.kind == DeviceKind::opencl) report_at_exit<DeviceKind::opencl>();
    SpinLock::hold_across_forks<open_queues_locked>();
    const SpinLock lock(open_queues_locked);
    for (auto& entry : entries()) {
      if (entry.expired()) return entry = backend, backend;
    }
    entries().push_back(backend);
    return backend;
  }

  /// Keeps a back end open. One that another shared library opened is only pointed to.
  static std::shared_ptr<hooks::Backend> share(const hooks::Backend& backend) {
    for (const auto& entry : copy_of_entries()) {
      if (auto open = entry.lock(); open.get() == &backend) return open;
    }
    return {std::shared_ptr<void>(), const_cast<hooks::Backend*>(&backend)};
  }

 private:
  using Entries = std::vector<std::weak_ptr<hooks::Backend>>;

  static Entries& entries() {
    static auto* const all = new Entries;
    return *all;
  }

  static Entries copy_of_entries() {
    const SpinLock lock(open_queues_locked);
    return entries();
  }

  template <DeviceKind Kind>
  static void report_at_exit() {
    static const pid_t process = getpid();
    [[maybe_unused]] static const int registered = std::atexit([] {
      if (Kind != DeviceKind::cpu && getpid() != process) return;  // a forked child lacks the driver's threads
      for (const auto& entry : copy_of_entries()) {
        if (const auto open = entry.lock(); open != nullptr && open->device.kind == Kind) open->report_last_fault();
      }
    });
  }
};

}  // namespace TEGEL_NAMESPACE::detail
