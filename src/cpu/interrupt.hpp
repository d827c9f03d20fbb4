#pragma once

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <utility>

#include "tegel/base/host_hooks.hpp"

namespace tegel::cpu {

/// Lets the host end a launch, as Python does on Ctrl-C. Only the thread that launched uses it.
class Interrupt {
 public:
  /// For the end of each block. While blocks take less than a tick of the clock, it reads the clock for few of them.
  bool is_due() {
    if (--unread_ > 0) return false;
    const std::int64_t now = milliseconds();
    unread_ = stride_ = std::exchange(last_read_, now) == now ? std::min(2 * stride_, 16) : 1;
    return now >= due_;
  }

  /// Asks the host if that is due. The host may run code of its own.
  bool poll() {
    if (!has_come_ && milliseconds() >= due_) {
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
  std::int64_t last_read_ = 0;
  int stride_ = 1;
  int unread_ = 1;
};

}  // namespace tegel::cpu
