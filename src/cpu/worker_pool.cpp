// The threads that run launches. Each job gets all that it asks for, so its blocks may wait for each other.
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <mutex>
#include <new>

#include "tegel/base/host_hooks.hpp"

namespace tegel::cpu {
namespace {

/// A number that one thread waits on while another changes it.
class Futex {
 public:
  int load() const { return value_.load(std::memory_order_acquire); }

  void store(int value) {
    value_ = value;
    if (sleepers_ > 0) syscall(SYS_futex, &value_, FUTEX_WAKE_PRIVATE, 2);
  }

  /// Wakes nobody.
  bool replace(int expected, int value) { return value_.compare_exchange_strong(expected, value); }

  /// Launches often follow each other closely, and waking a thread takes longer than a small one. Yielding keeps the
  /// wait from taking a core that another thread needs.
  bool spin_until(int wanted) const {
    for (int i = 0; i < 2000; ++i) {
      if (load() == wanted) return true;
    }
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
    while (load() != wanted && std::chrono::steady_clock::now() < end) sched_yield();
    return load() == wanted;
  }

  /// May return early.
  void sleep_until(int wanted, const timespec* timeout) {
    ++sleepers_;
    if (const int found = value_; found != wanted) syscall(SYS_futex, &value_, FUTEX_WAIT_PRIVATE, found, timeout);
    --sleepers_;
  }

 private:
  std::atomic<int> value_ = 0;
  std::atomic<int> sleepers_ = 0;
};

/// A thread that lasts as long as the process.
class alignas(128) Worker {
 public:
  int start() {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, std::size_t{8} << 20);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread{};
    const int error = pthread_create(&thread, &attributes, serve, this);
    pthread_attr_destroy(&attributes);
    return error;
  }

  void offer(const hooks::TeamJob& job) {
    job_ = &job;
    state_.store(offered);
  }

  /// A worker that has not begun is not waited for.
  void withdraw() { state_.replace(offered, idle); }

  void join(const hooks::TeamJob& job) {
    if (state_.spin_until(idle)) return;
    constexpr timespec a_while{0, 50'000'000};
    for (; state_.load() != idle; job.while_waiting(job.context)) state_.sleep_until(idle, &a_while);
  }

  /// The next in the pool, or in a team.
  Worker* next = nullptr;

 private:
  enum State { idle, offered, working };

  static void* serve(void* worker) {
    pthread_setname_np(pthread_self(), "tegel-worker");
    for (Worker& self = *static_cast<Worker*>(worker);;) {
      if (!self.state_.spin_until(offered)) self.state_.sleep_until(offered, nullptr);
      if (!self.state_.replace(offered, working)) continue;
      self.job_->work(self.job_->context, false);
      self.state_.store(idle);
    }
  }

  Futex state_;
  const hooks::TeamJob* job_ = nullptr;
};

/// The workers that no job holds. A team comes back in its order, so the next job finds warm caches.
class WorkerPool {
 public:
  /// Lists `count` workers from `team` on, and starts those that the pool lacks.
  int take(int count, Worker*& team) {
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, forget_workers);
    const std::lock_guard lock(mutex_);
    Worker** end = &idle_;
    for (; count > 0; --count, end = &(*end)->next) {
      if (*end != nullptr) continue;
      auto* const worker = new (std::nothrow) Worker;
      if (const int error = worker != nullptr ? worker->start() : ENOMEM; error != 0) {
        delete worker;
        return error;
      }
      *end = worker;
    }
    team = idle_;
    idle_ = *end;
    *end = nullptr;
    return 0;
  }

  void give_back(Worker* team) {
    Worker* last = team;
    while (last->next != nullptr) last = last->next;
    const std::lock_guard lock(mutex_);
    last->next = idle_;
    idle_ = team;
  }

  static WorkerPool instance;

 private:
  /// A forked child has none of the parent's threads, one of which may have held the lock.
  static void forget_workers() { new (&instance) WorkerPool; }

  std::mutex mutex_;
  Worker* idle_ = nullptr;
};

constinit WorkerPool WorkerPool::instance;

}  // namespace
}  // namespace tegel::cpu

int tegel::hooks::run_team(const TeamJob& job) noexcept {
  if (job.threads <= 1) {
    job.work(job.context, true);
    return 0;
  }
  cpu::Worker* team = nullptr;
  if (const int error = cpu::WorkerPool::instance.take(job.threads - 1, team); error != 0) return error;
  for (cpu::Worker* worker = team; worker != nullptr; worker = worker->next) worker->offer(job);
  job.work(job.context, true);
  for (cpu::Worker* worker = team; worker != nullptr; worker = worker->next) worker->withdraw();
  for (cpu::Worker* worker = team; worker != nullptr; worker = worker->next) worker->join(job);
  cpu::WorkerPool::instance.give_back(team);
  return 0;
}
