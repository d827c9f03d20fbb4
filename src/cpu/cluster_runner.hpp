#pragma once

#include "block_runner.hpp"

namespace tegel::cpu {

/// Runs clusters on one worker, one at a time. Each block has a BlockRunner and a stack of its own, and gives way to
/// the next block when it can only wait for the cluster's barrier, or when one of its threads polls.
class ClusterRunner {
 public:
  /// The calling worker's.
  static ClusterRunner& here();

  /// Runs the clusters numbered from `first` up to `end`, x fastest. Stops early and returns as BlockRunner's does.
  Index run(const hooks::CpuGrid& grid, Index first, Index end, FirstFault& fault, Interrupt* interrupt);

  // The rest is for the running block.
  const hooks::ClusterState& state() const { return state_; }

  /// How often the barrier has opened.
  unsigned phase() const { return phase_; }
  void arrive();

  /// Lets the other blocks run for a while.
  void yield();

  /// Returns once the barrier has opened. When no block can run, all that could arrive has arrived, so even a barrier
  /// that some threads skip opens.
  void stall();

 private:
  struct Member {
    BlockRunner block;
    /// Where the block was left, on whichever of its stacks.
    Fiber place{member_body};
    Index number = 0;
    bool live = false;
    bool stalled = false;
  };

  static void member_body();
  void run_cluster(Index number, Interrupt* interrupt);
  void open();

  const hooks::CpuGrid* grid_ = nullptr;
  FirstFault* fault_ = nullptr;
  hooks::ClusterState state_{};
  int size_ = 0;
  unsigned phase_ = 0;
  int arrived_ = 0;
  Fiber scheduler_;
  std::vector<std::unique_ptr<Member>> members_;
};

}  // namespace tegel::cpu
