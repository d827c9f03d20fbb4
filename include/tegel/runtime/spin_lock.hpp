#pragma once

#include <pthread.h>

#include "tegel/base/macros.hpp"

namespace TEGEL_NAMESPACE::detail {

/// Holds a flag for a moment. <mutex> would add more to every program's build than these short locks are worth.
class SpinLock {
 public:
  explicit SpinLock(bool& flag) : held_(flag) { take(held_); }
  SpinLock(const SpinLock&) = delete;
  SpinLock& operator=(const SpinLock&) = delete;
  ~SpinLock() { release(held_); }

  /// From now on a fork waits for the flag, so that no child finds it held by a thread that the child lacks.
  template <bool& Flag>
  static void hold_across_forks() {
    [[maybe_unused]] static const int registered =
        pthread_atfork([] { take(Flag); }, [] { release(Flag); }, [] { release(Flag); });
  }

 private:
  static void take(bool& flag) {
    while (__atomic_test_and_set(&flag, __ATOMIC_ACQUIRE)) continue;
  }
  static void release(bool& flag) { __atomic_clear(&flag, __ATOMIC_RELEASE); }

  bool& held_;
};

}  // namespace TEGEL_NAMESPACE::detail
