#pragma once

#include <cstddef>

#ifdef TEGEL_HAVE_BOOST_CONTEXT
#include <boost/context/fiber.hpp>
#else
#include <ucontext.h>
#endif

namespace tegel::cpu {

/// A line of execution that can be left and taken up again, always on the same thread.
class Fiber {
 public:
  /// The one that the thread is already on.
  Fiber();

  /// A new one on a stack of its own, that calls `body` when it is first switched to. `body` never returns, and the
  /// fiber is destroyed without being unwound.
  explicit Fiber(void (*body)());

  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  /// Leaves this fiber, which is running, for `next`. Returns when another switches back.
  void switch_to(Fiber& next) {
#ifdef TEGEL_HAVE_BOOST_CONTEXT
    next.came_from_ = this;
    arrive(std::move(next.paused_).resume());
#else
    swapcontext(&paused_, &next.paused_);
#endif
  }

 private:
  char* stack_ = nullptr;
  bool guarded_ = false;
#ifdef TEGEL_HAVE_BOOST_CONTEXT
  void arrive(boost::context::fiber&& previous) { came_from_->paused_ = std::move(previous); }

  Fiber* came_from_ = nullptr;
  union {  // so that its destructor, which would unwind the stack, does not run
    boost::context::fiber paused_;
  };
#else
  ucontext_t paused_{};
#endif
};

}  // namespace tegel::cpu
