#include <unistd.h>

#include <csignal>
#include <ctime>
#include <utility>

#include "run.hpp"

// What no hook can see: an address that is mapped but forbidden, a stack that overflows, and a loop without accesses.
namespace tegel::check {
namespace {

constexpr int signals[] = {SIGSEGV, SIGBUS, SIGVTALRM};
constexpr long tick_nanoseconds = 100'000'000;
/// A thread that makes no access spends the budget at about the rate of one that does.
constexpr Index steps_a_tick = 5'000'000;

struct sigaction earlier_actions[std::size(signals)];
stack_t earlier_stack;
Index budget = 0;
Index last_steps = 0;
Index silent_ticks = 0;

// Only a watched thread is ever taken over: it is in the kernel's own code, and holds none of the checker's state.
void on_signal(int signal, siginfo_t* info, void* /*context*/) {
  if (signal == SIGVTALRM) {
    if (Run::current == nullptr) return;
    const Index steps = Run::current->scheduler.activity();
    silent_ticks = std::exchange(last_steps, steps) == steps ? silent_ticks + 1 : 0;
    if (watched == nullptr || silent_ticks * steps_a_tick < budget) return;
  } else if (watched == nullptr) {
    sigaction(signal, &earlier_actions[signal == SIGSEGV ? 0 : 1], nullptr);  // the fault repeats, and goes there
    return;
  }
  Thread& t = *std::exchange(watched, nullptr)->thread;
  if (signal == SIGVTALRM) Run::current->scheduler.give_up(t, site_here());
  const auto address = reinterpret_cast<std::uintptr_t>(info->si_addr);
  Run::current->reporter.outside_memory(t, {address, 0, Action::write, site_here()}, {}, true);
  Scheduler::stop(t);
}

}  // namespace

SignalGuard::SignalGuard(Index steps) {
  budget = steps;
  last_steps = silent_ticks = 0;
  constexpr std::size_t stack_bytes = std::size_t{1} << 20;
  static void* const stack = map_pages(stack_bytes);
  const stack_t own{stack, 0, stack_bytes};
  sigaltstack(&own, &earlier_stack);
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK | SA_RESTART;
  for (std::size_t i = 0; i < std::size(signals); ++i) sigaction(signals[i], &action, &earlier_actions[i]);

  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGVTALRM;
  event._sigev_un._tid = gettid();
  has_timer_ = timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer_) == 0;
  const itimerspec every_tick{{0, tick_nanoseconds}, {0, tick_nanoseconds}};
  if (has_timer_) timer_settime(timer_, 0, &every_tick, nullptr);
}

SignalGuard::~SignalGuard() {
  if (has_timer_) timer_delete(timer_);
  for (std::size_t i = 0; i < std::size(signals); ++i) sigaction(signals[i], &earlier_actions[i], nullptr);
  sigaltstack(&earlier_stack, nullptr);
}

}  // namespace tegel::check
