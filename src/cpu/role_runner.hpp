#pragma once

#include <exception>
#include <memory>
#include <vector>

#include "fiber.hpp"

namespace tegel::cpu {

/// Runs the roles of a block that has one thread, each on a fiber and in turn.
class RoleRunner {
 public:
  using Body = void (*)(const void* context, int number);

  void start(int count, Body body, const void* context);

  /// Gives each role that has not ended a turn. Returns whether any is left, and throws what the first one threw.
  bool run_round();

  bool is_in_role() const { return running_ != nullptr; }

  /// Ends the running role's turn. It throws once another has.
  void yield();

 private:
  struct Role {
    Fiber fiber{fiber_body};
    int number = 0;
    bool live = false;
  };

  static void fiber_body();

  Body body_ = nullptr;
  const void* context_ = nullptr;
  std::exception_ptr failure_;
  Role* running_ = nullptr;
  Fiber own_;
  std::vector<std::unique_ptr<Role>> roles_;
};

}  // namespace tegel::cpu
