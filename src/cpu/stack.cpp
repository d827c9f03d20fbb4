#include "stack.hpp"

#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <string_view>

#include "block_runner.hpp"
#include "tegel/base/error.hpp"

[[gnu::noinline]] std::uintptr_t tegel::hooks::stack_pointer() {
  asm volatile("");  // so that no call is merged with another, or moved out of its frame
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
}

namespace tegel::cpu {
namespace {

struct sigaction earlier_action;

/// With -fstack-clash-protection, a frame of any size first touches the page at the stack pointer.
bool is_overflow(const siginfo_t& info, [[maybe_unused]] const mcontext_t& registers) {
#if defined(__x86_64__)
  const auto top = static_cast<std::uintptr_t>(registers.gregs[REG_RSP]);
#elif defined(__aarch64__)
  const std::uintptr_t top = registers.sp;
#else
  const std::uintptr_t top = 0;
#endif
  constexpr std::uintptr_t page = 4096;
  return info.si_code > 0 && reinterpret_cast<std::uintptr_t>(info.si_addr) + page - top < 2 * page;
}

void on_segmentation_fault(int signal, siginfo_t* info, void* context) {
  if (is_overflow(*info, static_cast<ucontext_t*>(context)->uc_mcontext) && is_in_kernel()) {
    constexpr std::string_view message =
        "tegel: a kernel overflowed its stack: a thread may have at most 512 KiB of local memory, as on a GPU; "
        "keep large arrays in a buffer, and bound any recursion\n";
    [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
  }
  if (earlier_action.sa_handler == SIG_DFL || earlier_action.sa_handler == SIG_IGN) {
    // A fault repeats by itself; a signal that was sent does not.
    sigaction(signal, &earlier_action, nullptr);
    if (info->si_code <= 0) std::raise(signal);
  } else if ((earlier_action.sa_flags & SA_SIGINFO) != 0) {
    earlier_action.sa_sigaction(signal, info, context);
  } else {
    earlier_action.sa_handler(signal);
  }
}

/// Where a thread's signal handlers run, unless it has such a stack already.
class SignalStack {
 public:
  SignalStack() {
    [[maybe_unused]] static const int installed = [] {
      struct sigaction action {};
      action.sa_sigaction = on_segmentation_fault;
      action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
      return sigaction(SIGSEGV, &action, &earlier_action);
    }();
    if (current() != nullptr) return;
    constexpr std::size_t bytes = std::size_t{256} << 10;
    memory_ = std::make_unique_for_overwrite<char[]>(bytes);
    const stack_t own{memory_.get(), 0, bytes};
    sigaltstack(&own, nullptr);
  }
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;

  ~SignalStack() {
    const stack_t none{nullptr, SS_DISABLE, 0};
    if (memory_ && current() == memory_.get()) sigaltstack(&none, nullptr);
  }

 private:
  static void* current() {
    stack_t stack{};
    sigaltstack(nullptr, &stack);
    return (stack.ss_flags & SS_DISABLE) != 0 ? nullptr : stack.ss_sp;
  }

  std::unique_ptr<char[]> memory_;
};

}  // namespace

void report_stack_overflows() { thread_local const SignalStack stack; }

void demand_local_memory(const hooks::CpuGrid& grid) {
  // Beside a kernel's locals, the frame holds spilled registers and the loop over threads.
  constexpr std::intptr_t limit = 512 << 10, overhead = 8 << 10;
  hooks::BlockState probe{};
  probe.only_measures = true;
  const std::uintptr_t start = hooks::stack_pointer();
  grid.run(grid.work, probe);
  if (const auto bytes = static_cast<std::intptr_t>(start - probe.frame_end); bytes > limit + overhead) {
    detail::refuse<LimitError>("the kernel needs ", bytes >> 10, " KiB of local memory (stack) for each thread, but a ",
                               "GPU allows ", limit >> 10, " KiB; keep large arrays in a buffer");
  }
}

}  // namespace tegel::cpu
