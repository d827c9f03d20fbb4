#pragma once

#include "engine.hpp"
#include "tegel/base/error.hpp"

#define TEGEL_PC reinterpret_cast<std::uintptr_t>(__builtin_return_address(0))

namespace tegel::plain {

/// The library's turn, inside a call that a kernel made from `pc`.
class Inside {
 public:
  explicit Inside(std::uintptr_t pc) {
    if (running_lane == nullptr) throw Error("barriers, shared memory and a warp's intrinsics work only in a kernel");
    engine().enter(pc);
  }
  Inside(const Inside&) = delete;
  Inside& operator=(const Inside&) = delete;
  ~Inside() { engine().leave(); }
};

}  // namespace tegel::plain
