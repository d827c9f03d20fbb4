#include "role_runner.hpp"

#include <utility>

#include "tegel/base/error.hpp"

namespace tegel::cpu {
namespace {

/// Tells a new fiber whose it is.
thread_local RoleRunner* switching = nullptr;

}  // namespace

void RoleRunner::start(int count, Body body, const void* context) {
  if (is_in_role()) throw KernelError("by_roles cannot be called inside a role");
  while (std::ssize(roles_) < count) roles_.push_back(std::make_unique<Role>());
  body_ = body;
  context_ = context;
  for (int number = 0; number < count; ++number) {
    roles_[number]->number = number;
    roles_[number]->live = true;
  }
}

bool RoleRunner::run_round() {
  bool any_live = false;
  for (const auto& role : roles_) {
    if (!role->live) continue;
    running_ = role.get();
    switching = this;
    own_.switch_to(role->fiber);
    any_live |= role->live;
  }
  running_ = nullptr;
  if (!any_live && failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  return any_live;
}

void RoleRunner::yield() {
  running_->fiber.switch_to(own_);
  if (failure_) throw KernelError("stopped");
}

void RoleRunner::fiber_body() {
  RoleRunner& self = *switching;
  for (Role& role = *self.running_;;) {
    try {
      self.body_(self.context_, role.number);
    } catch (...) {
      if (!self.failure_) self.failure_ = std::current_exception();
    }
    role.live = false;
    role.fiber.switch_to(self.own_);
  }
}

}  // namespace tegel::cpu
