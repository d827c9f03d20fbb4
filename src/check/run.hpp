#pragma once

#include "scheduler.hpp"

namespace tegel::check {

/// One launch under the checker. The hooks bring it each event of the running thread, with watching switched off.
class Run final : Scheduler::Client {
 public:
  /// The one in progress on this host thread, if any.
  static inline constinit thread_local Run* current = nullptr;

  Run(const Launch& described, Ledger& ledger)
      : launch(described),
        memory(described),
        reporter(described, ledger, memory),
        profiler(described, memory),
        units(*this),
        scheduler(described, ledger, memory, reporter, profiler, units, *this),
        profiles_(ledger.options.profile) {}

  /// A plain access that is about to happen.
  void access(Thread& t, const Access& access);

  /// An access that t starts, and that an agent makes at `time` on its own clock.
  void access_async(Thread& t, const Access& access, std::uint32_t agent, std::uint32_t time);

  /// Before an atomic operation touches memory; and after it, when its action is known. `order` is as in `__ATOMIC_*`.
  struct Atomic {
    int order;
    bool reads;
    bool changed;
  };
  void before_atomic(Thread& t, const Access& access, bool uses_value);
  void after_atomic(Thread& t, const Access& access, const Atomic& how);
  static void fence(Thread& t, int order);

  void start_copy(Thread& t, const Access& target, const Access& source);
  /// Lands all but the newest `pending` closed groups. With -1, at its end, the bytes of all arrive, but for the
  /// other threads they stay in flight.
  void land_copies(Thread& t, int pending) override;

  /// Judges what had to wait until the thread's last access was done.
  void settle(Thread& t) override;

  bool profiles() const { return profiles_; }

  const Launch& launch;
  Memory memory;
  Reporter reporter;
  Profiler profiler;
  AsyncUnits units;
  Scheduler scheduler;
  Index accesses = 0;

 private:
  void check(Thread& t, const Access& access, bool uses_value);
  template <class CheckWord>
  Space check_words(Thread& t, const Access& access, bool uses_value, CheckWord on_word);
  bool is_allowed(Thread& t, const Access& access, const Chunk& chunk);
  void check_written(Thread& t, const Access& access);
  void check_local_write(Thread& t, const Access& access);
  void check_word(Thread& t, const Access& access, History& history, std::uintptr_t word, unsigned bytes);
  void check_async_word(Thread& t, const Access& access, const Record& now, History& history, std::uintptr_t word);
  void conflict(Thread& t, const Access& access, const Record& earlier, std::uintptr_t word, unsigned bytes);

  Index block_of(const Record& record) const {
    return is_agent(record.block) ? units.block_of(record.block) : record.block;
  }

  bool profiles_;
  /// What has been released to each atomic in global memory.
  std::unordered_map<std::uintptr_t, Knowledge> released_;
};

/// While it lives, a fault or an endless loop in a watched thread becomes a finding, and so does an allocation of the
/// checker's that fails.
class SignalGuard {
 public:
  explicit SignalGuard(const Ledger& ledger);
  SignalGuard(const SignalGuard&) = delete;
  SignalGuard& operator=(const SignalGuard&) = delete;
  ~SignalGuard();

 private:
  timer_t timer_{};
  bool has_timer_;
};

}  // namespace tegel::check
