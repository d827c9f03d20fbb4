#pragma once

#include "tegel/runtime/backend.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

#ifndef TEGEL_RUNTIME_FN
std::shared_ptr<const hooks::Mark> shared_mark(hooks::Backend& backend);
#else
TEGEL_RUNTIME_FN std::shared_ptr<const hooks::Mark> shared_mark(hooks::Backend& backend) { return backend.mark(); }
#endif

}  // namespace detail

/// A point in a queue's work, made by `Queue::record`.
class Event {
 public:
  /// Returns once the work before the event is done.
  void wait() const { mark_->wait(); }

  /// The device's time from an earlier event of the same device to this one. Waits for both.
  double milliseconds_since(const Event& earlier) const {
    if (backend_->device.id != earlier.backend_->device.id) {
      detail::refuse("events of ", earlier.backend_->device.id, " and ", backend_->device.id, " share no clock");
    }
    earlier.wait();
    wait();
    return mark_->milliseconds_since(*earlier.mark_);
  }

 private:
  friend class Queue;
  explicit Event(std::shared_ptr<hooks::Backend> backend)
      : backend_(std::move(backend)), mark_(detail::shared_mark(*backend_)) {}

  std::shared_ptr<hooks::Backend> backend_;
  std::shared_ptr<const hooks::Mark> mark_;
};

}  // namespace TEGEL_NAMESPACE
