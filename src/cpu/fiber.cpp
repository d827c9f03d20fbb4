#include "fiber.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

#include "tegel/base/error.hpp"

#ifdef TEGEL_ASAN
#include <sanitizer/asan_interface.h>
#endif

namespace tegel::cpu {
namespace {

// A CUDA thread may have 512 KiB of local memory. Only the pages that are touched take any.
constexpr std::size_t stack_bytes = std::size_t{640} << 10;

// Each guard page splits a mapping, and Linux allows a process 65,530 mappings.
std::atomic<int> guards_left = 16384;

#ifdef TEGEL_HAVE_BOOST_CONTEXT
struct KeepStack {
  void deallocate(boost::context::stack_context& /*stack*/) noexcept {}
};
#endif

#ifdef TEGEL_ASAN
thread_local Fiber* leaving = nullptr;
thread_local Fiber* entering = nullptr;
#endif

}  // namespace

#ifdef TEGEL_ASAN
void Fiber::announce_switch(Fiber& next) {
  leaving = this;
  entering = &next;
  __sanitizer_start_switch_fiber(&fake_stack_, next.paused_bottom_, next.paused_bytes_);
}

// A fiber may pause on another's stack, as the members of a cluster do, so the bounds are taken anew each time.
void Fiber::announce_arrival() {
  __sanitizer_finish_switch_fiber(fake_stack_, &leaving->paused_bottom_, &leaving->paused_bytes_);
}

void Fiber::begin() {
  entering->announce_arrival();
  entering->body_();
}
#endif

Fiber::Fiber() : paused_() {}

Fiber::Fiber(void (*body)()) : paused_() {
  void* const mapped = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (mapped == MAP_FAILED)
    detail::refuse<OutOfMemoryError>("no memory for a thread's stack of ", stack_bytes, " bytes");
  stack_ = static_cast<char*>(mapped);
  madvise(stack_, stack_bytes, MADV_NOHUGEPAGE);
  guarded_ = guards_left.fetch_sub(1) > 0 && mprotect(stack_, getpagesize(), PROT_NONE) == 0;
  if (!guarded_) ++guards_left;

  // Stacks that all began at the same offset in a page would compete for the same few cache sets.
  static thread_local std::size_t made = 0;
  const std::size_t size = stack_bytes - made++ * 576 % 32768;
#ifdef TEGEL_ASAN
  paused_bottom_ = stack_;
  paused_bytes_ = size;
  body_ = body;
  body = begin;
#endif
#ifdef TEGEL_HAVE_BOOST_CONTEXT
  boost::context::stack_context stack;
  stack.size = size;
  stack.sp = stack_ + size;
  paused_ = boost::context::fiber(std::allocator_arg, boost::context::preallocated(stack.sp, size, stack), KeepStack{},
                                  [this, body](boost::context::fiber&& previous) {
                                    arrive(std::move(previous));
                                    body();
                                    return boost::context::fiber();
                                  });
#else
  getcontext(&paused_);
  paused_.uc_stack.ss_sp = stack_;
  paused_.uc_stack.ss_size = size;
  makecontext(&paused_, body, 0);
#endif
}

Fiber::~Fiber() {
#ifdef TEGEL_ASAN
  if (stack_ != nullptr) __asan_unpoison_memory_region(stack_, stack_bytes);  // its frames were never left
#endif
  if (stack_ != nullptr) munmap(stack_, stack_bytes);
  if (guarded_) ++guards_left;
}

}  // namespace tegel::cpu
