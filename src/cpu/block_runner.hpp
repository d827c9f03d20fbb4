#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "interrupt.hpp"
#include "role_runner.hpp"
#include "tegel/base/scheduler_hooks.hpp"

namespace tegel::cpu {

/// The first fault of a queue's kernels. Any worker may raise it; it is read once they have all stopped.
struct FirstFault {
  std::atomic<bool> raised = false;
  std::string message;

  void raise(const char* what) {
    if (!raised.exchange(true)) message = what;
  }
};

class ClusterRunner;

/// Whether the calling worker is running a kernel.
bool is_in_kernel();

/// Says that a stalled thread of the calling worker may be able to go on.
void note_progress();

/// The calling worker's own T. A kernel that calls exit() is still on a fiber's stack, so then it is not destroyed.
template <class T>
T& of_this_worker() {
  struct Owner {
    std::unique_ptr<T> object = std::make_unique<T>();
    ~Owner() {
      if (is_in_kernel()) static_cast<void>(object.release());
    }
  };
  thread_local const Owner owner;
  return *owner.object;
}

/// Runs blocks on one worker, one at a time. Threads run in a plain loop on the worker's own stack until one of them
/// blocks; only then do the others need a fiber. A thread that blocks switches straight to the next that can run.
class BlockRunner {
 public:
  /// The calling worker's.
  static BlockRunner& here();

  /// The one whose kernel the caller is in.
  static BlockRunner& running();

  /// Runs the blocks numbered from `first` up to `end`, x fastest. Stops early once `fault` is raised, or after a
  /// block when `interrupt`, which may be null, is due. Returns the first block that has not run.
  Index run(const hooks::CpuGrid& grid, Index first, Index end, FirstFault& fault, Interrupt* interrupt);

  // What the hooks of the same names do, for the running thread.
  hooks::Seat seat() const { return {running_thread(), grid_->threads}; }
  void block_barrier();
  const hooks::WarpExchange& warp_exchange(const void* value, std::size_t bytes);
  void poll();
  const hooks::ClusterState& cluster();
  void cluster_arrive();
  void cluster_wait();
  void run_roles(int count, RoleRunner::Body body, const void* context);
  void group_barrier(int id, int threads);

  /// Lets the rest of the cluster run, for a thread that waits for it. Throws once they all only wait.
  void stall();

  /// Lets every other thread that can run go first.
  void give_way();

  /// A wait that `wake` ends. Some other thread of the block must be able to run.
  void sleep();
  void wake(int thread) { ready_.push_back(thread); }

  /// Makes this the runner of one block of a cluster, and returns that block's shared memory.
  unsigned char* join(ClusterRunner& cluster, const hooks::CpuGrid& grid);
  /// Lets the threads that wait for the cluster go on.
  void leave_cluster_barrier();

 private:
  static constexpr int max_threads = 1024;
  static constexpr int warp_size = 32;
  static constexpr int none = -1;

  struct Warp {
    /// A bit for each lane that has not ended, and for each that waits in an exchange.
    std::uint32_t live = 0;
    std::uint32_t waiting = 0;
    /// Exchanges alternate between two, since a lane may start the next before the others have read this one.
    int side = 0;
    std::array<hooks::WarpExchange, 2> sides{};
  };

  /// The threads that can run, as a ring.
  class Ready {
   public:
    bool empty() const { return head_ == tail_; }
    void push_front(int thread) { threads_[--head_ % max_threads] = thread; }
    void push_back(int thread) { threads_[tail_++ % max_threads] = thread; }
    int pop() { return threads_[head_++ % max_threads]; }

   private:
    std::array<int, max_threads> threads_{};
    unsigned head_ = 0;
    unsigned tail_ = 0;
  };

  int unstarted() const { return static_cast<int>(block_.next); }
  int running_thread() const { return resumed_ != none ? resumed_ : unstarted() - 1; }
  void reserve_shared(std::size_t bytes);
  static void fiber_body();
  void run_block();
  void run_threads();
  int blocking_thread();
  int leave_loop();
  void open_a_barrier();
  void end_threads(int first, int end);
  void release(int warp);
  Fiber* next_fiber();
  void switch_to(Fiber& next);
  void pause();
  void yield_to_cluster();

  const hooks::CpuGrid* grid_ = nullptr;
  FirstFault* fault_ = nullptr;
  Interrupt* interrupt_ = nullptr;
  hooks::BlockState block_{};
  std::vector<unsigned char> arena_;

  /// Null for a block that is a cluster of its own.
  ClusterRunner* cluster_ = nullptr;
  hooks::ClusterState alone_{0, {1, 1, 1}, {}, 0};
  /// The phase of the cluster's barrier in which each thread last arrived, and the threads that wait for it.
  std::array<unsigned, max_threads> arrived_in_{};
  std::vector<int> at_cluster_;

  /// Whether any thread of this block has blocked. Until then the members below it mean nothing.
  bool blocked_ = false;
  /// The running thread if it has blocked before; otherwise it is the last of a loop that began at `loop_start_`.
  int resumed_ = none;
  int loop_start_ = 0;
  unsigned polls_ = 0;
  Ready ready_;
  std::vector<int> at_barrier_;
  std::array<Warp, max_threads / warp_size> warps_{};
  std::array<Fiber*, max_threads> fiber_of_{};

  /// The arrivals at each barrier of a group of threads, over all its phases.
  std::array<Index, 16> group_arrivals_{};
  RoleRunner roles_;

  Fiber own_;
  Fiber* running_ = &own_;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::vector<Fiber*> idle_;
};

}  // namespace tegel::cpu
