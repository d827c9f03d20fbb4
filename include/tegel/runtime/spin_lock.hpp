#pragma once

#include "tegel/base/macros.hpp"

namespace TEGEL_NAMESPACE::detail {

/// Holds a flag for a moment. <mutex> would add more to every program's build than these short locks are worth.
class SpinLock {
 public:
  explicit SpinLock(bool& flag) : held_(flag) {
    while (__atomic_test_and_set(&held_, __ATOMIC_ACQUIRE)) continue;
  }
  SpinLock(const SpinLock&) = delete;
  SpinLock& operator=(const SpinLock&) = delete;
  ~SpinLock() { __atomic_clear(&held_, __ATOMIC_RELEASE); }

 private:
  bool& held_;
};

}  // namespace TEGEL_NAMESPACE::detail
