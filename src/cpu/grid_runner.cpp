#include "grid_runner.hpp"

#include <algorithm>
#include <list>
#include <mutex>
#include <system_error>
#include <thread>

#include "cluster_runner.hpp"
#include "stack.hpp"
#include "tegel/base/error.hpp"

namespace tegel::cpu {
namespace {

constexpr Index most_resident_blocks = 1024;
constexpr Index most_resident_threads = Index{132} * 2048;  // an H100's

/// Workers take batches of clusters in order, so a block may wait for an earlier one, as on a GPU.
class GridRunner {
 public:
  static inline constinit thread_local GridRunner* current = nullptr;

  GridRunner(const hooks::CpuGrid& grid, int workers, bool may_grow)
      : grid_(grid),
        clusters_(grid.blocks[0] * grid.blocks[1] * grid.blocks[2] / grid.cluster_size()),
        grows_(may_grow && clusters_ <= most_resident_blocks && clusters_ * grid.threads <= most_resident_threads),
        batch_(grows_ ? 1 : std::clamp<Index>(clusters_ / (Index{workers} * 32), 1, 1024)),
        threads_(static_cast<int>(std::min<Index>(workers, clusters_))) {}

  void run(FirstFault& fault) {
    const hooks::TeamJob job{threads_, work, poll_host, this};
    if (const int error = hooks::host != nullptr ? hooks::host->run_team(job) : hooks::run_team(job); error != 0) {
      detail::refuse<DeviceError>("cannot start ", threads_,
                                  " threads for the CPU: ", std::generic_category().message(error),
                                  "; set TEGEL_THREADS to fewer");
    }
    while (std::thread* const worker = next_added()) worker->join();
    if (interrupt_.has_come()) detail::refuse<Error>("the launch was interrupted");
    if (fault_.raised) fault.raise(fault_.message.c_str());
  }

  void add_worker() {
    if (!grows_ || next_ >= clusters_) return;
    const std::lock_guard lock(mutex_);
    if (threads_ + std::ssize(added_) < clusters_) added_.emplace_back(work, this, false);
  }

 private:
  /// The first that has not been joined. Until then it may add more.
  std::thread* next_added() {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(added_, &std::thread::joinable);
    return found != added_.end() ? &*found : nullptr;
  }

  static void work(void* runner, bool is_caller) noexcept {
    GridRunner& self = *(current = static_cast<GridRunner*>(runner));
    try {
      report_stack_overflows();
      Interrupt* const interrupt = is_caller && hooks::host != nullptr ? &self.interrupt_ : nullptr;
      if (self.grid_.cluster_size() > 1) {
        self.take_batches(ClusterRunner::here(), interrupt);
      } else {
        self.take_batches(BlockRunner::here(), interrupt);
      }
    } catch (const std::exception& error) {
      self.fault_.raise(error.what());
    }
  }

  template <class Runner>
  void take_batches(Runner& runner, Interrupt* interrupt) {
    for (Index first = next_.fetch_add(batch_); first < clusters_ && !fault_.raised; first = next_.fetch_add(batch_)) {
      for (const Index end = std::min(first + batch_, clusters_); first < end && !fault_.raised;) {
        first = runner.run(grid_, first, end, fault_, interrupt);
        if (interrupt != nullptr) poll_host(this);
      }
    }
  }

  static void poll_host(void* runner) noexcept {
    GridRunner& self = *static_cast<GridRunner*>(runner);
    if (hooks::host != nullptr && self.interrupt_.poll()) self.fault_.raise("");
  }

  const hooks::CpuGrid& grid_;
  const Index clusters_;
  const bool grows_;
  const Index batch_;
  const int threads_;
  Interrupt interrupt_;
  FirstFault fault_;
  std::mutex mutex_;
  std::list<std::thread> added_;
  /// Apart from the fault, which every block reads.
  alignas(64) std::atomic<Index> next_ = 0;
};

}  // namespace

void run_grid(const hooks::CpuGrid& grid, int workers, FirstFault& fault, bool may_grow) {
  if (is_in_kernel()) detail::refuse<Error>("a thread cannot launch while it runs a kernel");
  report_stack_overflows();
  // One thread's limit says nothing of a whole block, unless that runs on a fiber, as those of a cluster do.
  if (!grid.is_whole_block || grid.cluster_size() > 1) demand_local_memory(grid);
  GridRunner(grid, workers, may_grow).run(fault);
}

void add_worker() { GridRunner::current->add_worker(); }

}  // namespace tegel::cpu
