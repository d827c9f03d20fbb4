#pragma once

#include <atomic>

#include "memory.hpp"

namespace tegel::check {

class Reporter;

/// The order of one queue's work. It runs at once, but stays pending until the host has waited for it. Whatever meets
/// pending work that no event or wait has put before it is a finding.
class Timeline {
 public:
  Timeline() : queue_(++count_) {}

  /// What an event holds, and what waiting for one does on a queue and on the host.
  Knowledge mark();
  void follow(const Knowledge& mark) { knows_.learn(mark); }
  static void wait_for(const Knowledge& mark);

  /// A launch has ended. `has_acquired` says whether it may have been ordered by atomics.
  void add_launch(const Launch& launch, const Memory& memory, Reporter& reporter, bool has_acquired);
  /// A copy or a fill, which `call` names. Either address may be 0.
  void add_transfer(const char* call, std::uintptr_t target, std::uintptr_t source, std::size_t bytes);
  void add_release(const Allocation& buffer);

  /// Returns whether it was a finding.
  static bool check_host_access(const std::string& deed, std::uintptr_t address, std::size_t bytes, bool is_write,
                                const char* fix);

  struct Work;

 private:
  void add(Work work);

  static inline std::atomic<std::uint64_t> count_ = 0;
  std::uint64_t queue_;
  std::uint32_t time_ = 0;
  Knowledge knows_;
};

}  // namespace tegel::check
