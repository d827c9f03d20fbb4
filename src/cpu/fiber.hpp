#pragma once

#include <cstddef>

#ifdef TEGEL_HAVE_BOOST_CONTEXT
#include <boost/context/fiber.hpp>
#else
#include <ucontext.h>
#endif

#if defined(__SANITIZE_ADDRESS__)
#define TEGEL_ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define TEGEL_ASAN
#endif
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
    announce_switch(next);
#ifdef TEGEL_HAVE_BOOST_CONTEXT
    next.came_from_ = this;
    arrive(std::move(next.paused_).resume());
#else
    swapcontext(&paused_, &next.paused_);
#endif
    announce_arrival();
  }

 private:
  // AddressSanitizer must know which stack a thread is on.
#ifdef TEGEL_ASAN
  void announce_switch(Fiber& next);
  void announce_arrival();
  static void begin();

  void (*body_)() = nullptr;
  const void* paused_bottom_ = nullptr;
  std::size_t paused_bytes_ = 0;
  void* fake_stack_ = nullptr;
#else
  static void announce_switch(Fiber& /*next*/) {}
  static void announce_arrival() {}
#endif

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
