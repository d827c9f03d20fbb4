#pragma once

#include <cstdint>
#include <ctime>

#include "tegel/base/host_hooks.hpp"

namespace tegel::cpu {

/// Lets the host end a launch, as Python does on Ctrl-C. Only the thread that launched uses it.
class Interrupt {
 public:
  /// Cheap enough for every block.
  bool is_due() const { return milliseconds() >= due_; }

  /// Asks the host if that is due. The host may run code of its own.
  bool poll() {
    if (!has_come_ && is_due()) {
      has_come_ = hooks::host->is_interrupted();
      if (!has_come_) due_ = milliseconds() + 100;
    }
    return has_come_;
  }

  bool has_come() const { return has_come_; }

 private:
  static std::int64_t milliseconds() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  }

  /// It outlasts a launch, so that a long run of short ones can be ended too.
  std::int64_t& due_ = due_on_this_thread;
  static inline thread_local std::int64_t due_on_this_thread = 0;
  bool has_come_ = false;
};

}  // namespace tegel::cpu
