#pragma once

#include "scheduler.hpp"

namespace tegel::check {

/// One launch under the checker. The hooks bring it each event of the running thread, with watching switched off.
class Run final : Scheduler::Client {
 public:
  /// The one in progress on this host thread, if any.
  static inline constinit thread_local Run* current = nullptr;

  /// `changes` may be null. A `repeat` prints nothing.
  struct Repeat {
    Index seed = 0;
    /// The site of a shuffle at which lanes that take no part give other values.
    Site scrambled = 0;
    /// The chunks that must keep all accesses.
    ChunkNames doubted{};
  };
  Run(Launch described, Ledger& ledger, Journal* changes, Repeat how)
      : launch(std::move(described)),
        repeat(std::move(how)),
        memory(launch, changes, repeat.doubted),
        reporter(launch, ledger, memory),
        profiler(launch, memory),
        units(*this),
        scheduler(launch, ledger, memory, reporter, profiler, units, *this, repeat.seed),
        profiles_(ledger.options.profile) {}

  /// A plain access that is about to happen.
  void access(Thread& t, const Access& access);

  // Short cuts for an aligned scalar, from the shortest on. They return false, having done nothing, where they do not
  // apply.
  /// Counts a read that needs no record, as most of those that a warp or a block shares.
  template <std::size_t Bytes>
  [[gnu::always_inline]] bool skip_read(Thread& t, std::uintptr_t address) {
    const Chunk* const chunk = memory.recent_chunk(address);
    if (chunk == nullptr || address % Bytes != 0) return false;
    if (chunk->surplus != nullptr) [[likely]] {
      const Surplus::Readers* const readers = chunk->surplus->readers_for(t, address);
      if (readers == nullptr) return false;
      const unsigned bytes = Bytes < 4 ? ((1U << Bytes) - 1) << address % 4 : 0xf;
      for (std::size_t i = 0; i < (Bytes + 3) / 4; ++i) {
        if ((bytes & ~readers[i].bytes) != 0 || !readers[i].holds(t)) return false;
      }
    } else if (chunk->space != Space::unwatched) {
      return false;
    }
    return count_if_calm(t);
  }
  /// Enters a read of a word that other threads have just read, with no search of its history.
  bool join_readers(Thread& t, std::uintptr_t word, Site site);
  /// Checks for races alone.
  template <Action What>
  bool access_plainly(Thread& t, const Access& access);

  /// An access to the thread's own stack, while some of it is watched; and the part of that which looks for unset
  /// bytes.
  void access_local(Thread& t, const Access& access);
  void check_unset(Thread& t, const Access& access);

  /// Plain CUDA may signal through volatile accesses, once a fence has come first.
  void access_volatile(Thread& t, Access access);

  /// An access that t starts, and that an agent makes at `time` on its own clock.
  void access_async(Thread& t, const Access& access, std::uint32_t agent, std::uint32_t time);

  /// Before an atomic operation touches memory; and after it, when its action is known. `order` is as in `__ATOMIC_*`.
  struct Atomic {
    int order;
    bool reads;
    bool changed;
  };
  /// Before a compare-exchange of plain CUDA, whose own manual starts such loops with a plain read.
  void excuse_guess(Thread& t, const Access& access);
  void before_atomic(Thread& t, const Access& access, bool uses_value);
  void after_atomic(Thread& t, const Access& access, const Atomic& how);
  static void fence(Thread& t, int order);

  void start_copy(Thread& t, const Access& target, const Access& source);
  /// Lands all but the newest `pending` closed groups. With -1, at its end, the bytes of all arrive, but for the
  /// other threads they stay in flight.
  void land_copies(Thread& t, int pending) override;

  /// Judges what had to wait until the thread's last access was done.
  void settle(Thread& t) override;

  /// Drops all accesses to some memory from its history, except copies that are in flight.
  void forget_finished(std::uintptr_t address, std::size_t bytes);

  bool profiles() const { return profiles_; }

  bool is_repeat() const { return repeat.seed != 0 || repeat.scrambled != 0 || !repeat.doubted.empty(); }

  Launch launch;
  const Repeat repeat;
  Memory memory;
  Reporter reporter;
  Profiler profiler;
  AsyncUnits units;
  Scheduler scheduler;
  Index accesses = 0;

  /// Whether its path may depend on timing, since threads, or even blocks, have met at atomics; and whether one
  /// acquired.
  bool has_atomics = false;
  bool has_atomics_between_blocks = false;
  bool has_acquired = false;

  /// The shuffles of plain CUDA that read a lane which took no part, with the finding in case that value matters.
  std::map<Site, Finding> doubtful_shuffles;
  /// Where an access may race with one that the history has lost.
  ChunkNames doubtful_chunks;

 private:
  static bool is_calm(const Thread& t) { return !t.is_unsettled && t.polls == 0 && t.slice > 0; }
  [[gnu::always_inline]] bool count_if_calm(Thread& t) {
    if (!is_calm(t)) return false;
    ++accesses;
    scheduler.count_step(t);
    return true;
  }

  void check(Thread& t, const Access& access, bool uses_value);
  template <class CheckWord>
  Space check_words(Thread& t, const Access& access, bool uses_value, CheckWord on_word);
  bool is_allowed(Thread& t, const Access& access, const Chunk& chunk);
  void check_written(Thread& t, const Access& access);
  void check_stored(Thread& t);
  void check_word(Thread& t, const Access& access, Action what, Chunk& chunk, std::uintptr_t word, unsigned bytes,
                  bool is_plain);
  void check_spill(Thread& t, const Access& access, Spill& spill, std::uintptr_t word, unsigned bytes);
  void check_async_word(Thread& t, const Access& access, const Record& now, Chunk& chunk, std::uintptr_t word);
  void check_async_pair(Thread& t, const Access& part, const Record& now, const Record& old);
  Record& new_record(Chunk& chunk, std::uintptr_t word);
  Record& displace(Chunk& chunk, std::uintptr_t word, Record& old, bool has_stand_ins);
  /// A thread's own order does not reach a copy that it has started.
  void check_own_sources(Thread& t, const Access& write);
  void conflict(Thread& t, const Access& access, const Record& earlier, std::uintptr_t word, unsigned bytes);

  Index block_of(const Record& record) const {
    return is_agent(record.block) ? units.block_of(record.block) : record.block;
  }

  bool profiles_;
  Index first_atomic_block_ = -1;
  /// What has been released to each atomic in global memory.
  std::unordered_map<std::uintptr_t, Knowledge> released_;
  /// In plain CUDA, the latest update of each of those. Whoever has seen it has seen all earlier ones.
  std::unordered_map<std::uintptr_t, Record> latest_;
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
