#pragma once

#include "host_memory.hpp"
#include "run.hpp"

/// In a hook: the address to which it returns.
#define TEGEL_CALLER reinterpret_cast<std::uintptr_t>(__builtin_return_address(0))

namespace tegel::check {

inline void demand_kernel() {
  if (watched == nullptr) throw Error("barriers and warp collectives work only inside a launched kernel");
}

/// The checker's turn, inside a hook that the watched thread called from `pc`.
class Event {
 public:
  [[gnu::always_inline]] explicit Event(std::uintptr_t pc)
      : thread(*std::exchange(watched, nullptr)->thread), run(*Run::current), site(thread.strand->calls.site(pc)) {}
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { watched = thread.strand; }

  Access access(const volatile void* address, std::size_t bytes, Action action) const {
    return {reinterpret_cast<std::uintptr_t>(address), bytes, action, site};
  }

  Thread& thread;
  Run& run;
  const Site site;
};

/// Where not null, it is called before each volatile access, watched or not.
inline void (*before_volatile)() = nullptr;

/// For an access to the watched thread's own stack, where that may matter.
void on_local_access(std::uintptr_t address, std::size_t bytes, Action action, std::uintptr_t pc);

/// Whether an access is the watched thread's, and to more than its own locals. Sees to any other.
[[gnu::always_inline]] inline bool is_news(const volatile void* pointer, std::size_t bytes, Action action,
                                           std::uintptr_t pc) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  const Strand* const strand = watched;
  if (strand == nullptr) {
    if (DeviceAddresses::may_hold(address)) on_host_access(address, bytes, writes(action), pc);
    return false;
  }
  const std::size_t offset = address - strand->stack;
  if (offset >= strand->stack_bytes) return true;
  if (strand->watches_locals || (writes(action) && offset >= strand->writable))
    on_local_access(address, bytes, action, pc);
  return false;
}

}  // namespace tegel::check
