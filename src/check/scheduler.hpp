#pragma once

#include <chrono>

#include "async_units.hpp"
#include "profiler.hpp"
#include "ready_threads.hpp"

namespace tegel::check {

/// Runs a launch's threads one at a time, in an order that depends on the program and the seed alone. Blocks start in
/// order. With seed 0, another becomes resident only when a thread may be waiting for it.
class Scheduler {
 public:
  /// What must happen before a thread rests or ends.
  struct Client {
    virtual void settle(Thread& t) = 0;
    virtual void land_copies(Thread& t, int pending) = 0;

   protected:
    ~Client() = default;
  };

  Scheduler(const Launch& launch, Ledger& ledger, Memory& memory, Reporter& reporter, Profiler& profiler,
            AsyncUnits& units, Client& client, Index seed);

  enum class Outcome { ended, deadlock, crash, out_of_memory };
  Outcome run();

  /// The message of the first thread that threw.
  const std::string& fault() const { return fault_; }

  /// The thread that has the processor, watched or not.
  Thread* running() const { return running_; }

  /// Counts an access that is about to happen. Other threads may run first.
  void step(Thread& t, Site site, int steps = 1) {
    count_step(t, steps);
    if (t.slice < 0) preempt(t, site);
  }
  void count_step(Thread& t, int steps = 1) {
    steps_ += steps;
    t.block->steps += steps;
    t.slice -= steps;
  }

  /// A number that grows as long as the launch does anything that the checker can see.
  Index activity() const { return steps_ + ended_; }

  // What a thread's accesses say about whether anything still moves. A poll is an atomic or volatile access that
  // changed nothing.
  void note_write(Thread& t) {
    t.wrote = true;
    rereads_ = 0;
  }
  void note_read(std::uintptr_t address);
  void note_poll(Thread& t, const Access& access);
  void note_atomic_write(Thread& t) {
    note_write(t);
    ready_.note_change();
  }

  /// Where a seeded schedule may let other threads go first.
  void before_atomic(Thread& t);

  // In barriers.cpp. `orders` says whether the wait orders memory.
  void block_barrier(Thread& t, Site site, bool orders);
  const hooks::WarpExchange& warp_exchange(Thread& t, Site site, bool orders, const void* value, std::size_t bytes);
  void group_barrier(Thread& t, Site site, int id, int threads);
  /// A wait that `wake` ends. For its warp and its block the thread still counts as running, since it may yet join
  /// them.
  void sleep(Thread& t, Site site, Thread::State state);
  void wake(Thread& t);
  /// Whether the options leave out the barrier or wait at this site.
  bool skips(Site site);

  // In collectives.cpp.
  void join_collective(Thread& t, Site site, const char* name, int thread, int threads, std::uint64_t arguments);

  // In clusters.cpp.
  void cluster_arrive(Thread& t, Site site, bool releases);
  void cluster_wait(Thread& t, Site site);

  /// Says that the running thread is about to throw, and why.
  void expect_refusal(Thread& t, Site site, bool by_require);

  /// Ends the running thread where it stands; or the whole launch.
  [[noreturn]] static void stop(Thread& t);
  [[noreturn]] void give_up(Thread& t, Site site);
  [[noreturn]] void crash(Thread& t, Site site, int signal);
  /// For any of the checker's own code, on whichever stack.
  [[noreturn]] void out_of_memory();

 private:
  void run_threads();
  void take_next();
  static void strand_body();
  void serve(Strand& strand);
  void run_thread(Thread& t);
  void admit();
  void start(Block& block, Index number, bool is_checked);
  int slice_for(const Thread& t) const;
  void preempt(Thread& t, Site site);
  bool proves_spin(Thread& t, Site site);
  void pause(Thread& t);
  std::vector<std::string> standstill_notes();
  [[noreturn]] void abandon(Thread& t, Outcome outcome = Outcome::deadlock);
  void report_stuck();
  void show_progress(bool is_done);

  void rest(Thread& t, Thread::State state);
  void open_warp(Block& block, int number);
  void open_barrier(Block& block);
  void gather(Block& block, int first, int end, Thread::State state, bool orders);

  void check_collectives(Block& block);

  void open_cluster(Cluster& cluster);
  void leave_cluster(Thread& t);
  void check_visits(const Block& block);

  template <class F>
  void for_each_thread(F f) {
    for (Cluster& cluster : clusters_) {
      for (Block& block : cluster.blocks) {
        for (Thread& t : block.threads) f(t);
      }
    }
  }

  const Launch& launch_;
  Ledger& ledger_;
  Memory& memory_;
  Reporter& reporter_;
  Profiler& profiler_;
  AsyncUnits& units_;
  Client& client_;

  hooks::CpuGrid grid_{};
  // These count clusters.
  Index total_;
  Index started_ = 0;
  Index resident_ = 0;
  Index oldest_ = 0;
  std::deque<Cluster> clusters_;
  ReadyThreads ready_;
  Thread* running_ = nullptr;
  cpu::Fiber own_;
  bool is_on_strand_ = false;
  Outcome outcome_ = Outcome::ended;
  bool by_require_ = false;
  std::string fault_;

  Index steps_ = 0;
  Index ended_ = 0;
  /// Polls of known addresses since anything last moved, and a lossy set of those addresses.
  Index rereads_ = 0;
  std::vector<std::uintptr_t> read_lately_;
  /// Of those, the latest in a row by threads that are known to spin.
  Index spins_ = 0;
  std::unordered_map<Site, bool> skipped_;

  bool has_terminal_;
  bool shows_progress_ = false;
  std::chrono::steady_clock::time_point next_progress_;
};

}  // namespace tegel::check
