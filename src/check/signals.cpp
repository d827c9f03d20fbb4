#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <ctime>
#include <new>
#include <utility>

#include "run.hpp"

// What no hook can see: an address that is mapped but forbidden, a stack that overflows, a division by zero, a trap,
// a loop without accesses, and the end of memory.
namespace tegel::check {
namespace {

constexpr int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGVTALRM};
constexpr long tick_nanoseconds = 100'000'000;
/// A thread that makes no access spends the budget at about the rate of one that does.
constexpr Index steps_a_tick = 5'000'000;

struct sigaction earlier_actions[std::size(signals)];
stack_t earlier_stack;
std::new_handler earlier_new_handler = nullptr;
const Ledger* guarded = nullptr;
Index last_steps = 0;
Index silent_ticks = 0;

// Only a watched thread is ever taken over: it is in the kernel's own code, and holds none of the checker's state.
void on_signal(int signal, siginfo_t* info, void* /*context*/) {
  if (signal == SIGVTALRM) {
    if (Run::current == nullptr) return;
    const Index steps = Run::current->scheduler.activity();
    silent_ticks = std::exchange(last_steps, steps) == steps ? silent_ticks + 1 : 0;
    if (watched == nullptr || silent_ticks * steps_a_tick < guarded->options.steps) return;
  } else if (watched == nullptr) {
    guarded->print_held();
    sigaction(signal, &earlier_actions[std::ranges::find(signals, signal) - signals], nullptr);
    if (info->si_code <= 0 || signal == SIGTRAP) raise(signal);  // any other fault repeats by itself
    return;
  }
  Thread& t = *std::exchange(watched, nullptr)->thread;
  Run& run = *Run::current;
  if (signal == SIGVTALRM) run.scheduler.give_up(t, site_here());
  if (signal == SIGFPE) {
    run.reporter.divided_by_zero(t, site_here());
  } else if (signal == SIGSEGV || signal == SIGBUS) {
    const auto address = reinterpret_cast<std::uintptr_t>(info->si_addr);
    run.reporter.outside_memory(t, {address, 0, Action::write, site_here()}, {}, true);
  } else {
    run.scheduler.crash(t, site_here(), signal);
  }
  Scheduler::stop(t);
}

void on_failed_new() {
  if (Run::current != nullptr && watched == nullptr) Run::current->scheduler.out_of_memory();
  if (earlier_new_handler == nullptr) throw std::bad_alloc();
  earlier_new_handler();
}

}  // namespace

SignalGuard::SignalGuard(const Ledger& ledger) {
  guarded = &ledger;
  earlier_new_handler = std::set_new_handler(on_failed_new);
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
  std::set_new_handler(earlier_new_handler);
}

}  // namespace tegel::check
