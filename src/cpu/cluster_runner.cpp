#include "cluster_runner.hpp"

#include <algorithm>

namespace tegel::cpu {

ClusterRunner& ClusterRunner::here() { return of_this_worker<ClusterRunner>(); }

Index ClusterRunner::run(const hooks::CpuGrid& grid, Index first, Index end, FirstFault& fault, Interrupt* interrupt) {
  grid_ = &grid;
  fault_ = &fault;
  size_ = grid.cluster_size();
  std::copy_n(grid.cluster, 3, state_.shape);
  state_.shared_bytes = grid.shared_bytes;
  while (std::ssize(members_) < size_) members_.push_back(std::make_unique<Member>());
  for (int rank = 0; rank < size_; ++rank) state_.shared[rank] = members_[rank]->block.join(*this, grid);
  Index number = first;
  while (number < end && !fault.raised.load(std::memory_order_relaxed)) {
    run_cluster(number++, interrupt);
    if (interrupt != nullptr && interrupt->is_due()) break;
  }
  return number;
}

void ClusterRunner::run_cluster(Index number, Interrupt* interrupt) {
  arrived_ = 0;
  for (int rank = 0; rank < size_; ++rank) {
    members_[rank]->number = grid_->block_number(number, rank);
    members_[rank]->live = true;
  }
  for (bool any_live = true; any_live;) {
    any_live = false;
    bool any_ran = false;
    for (state_.rank = 0; state_.rank < size_; ++state_.rank) {
      Member& member = *members_[state_.rank];
      any_live |= member.live;
      if (!member.live || member.stalled) continue;
      any_ran = true;
      scheduler_.switch_to(member.place);
    }
    if (any_live && !any_ran) open();
    if (interrupt != nullptr && is_in_kernel() && interrupt->poll()) fault_->raise("");
  }
}

void ClusterRunner::member_body() {
  ClusterRunner& self = here();
  for (Member& member = *self.members_[self.state_.rank];;) {
    member.block.run(*self.grid_, member.number, member.number + 1, *self.fault_, nullptr);
    member.live = false;
    self.yield();
  }
}

void ClusterRunner::arrive() {
  if (++arrived_ == size_ * grid_->threads) open();
}

void ClusterRunner::open() {
  ++phase_;
  arrived_ = 0;
  for (int rank = 0; rank < size_; ++rank) {
    members_[rank]->stalled = false;
    members_[rank]->block.leave_cluster_barrier();
  }
}

void ClusterRunner::yield() { members_[state_.rank]->place.switch_to(scheduler_); }

void ClusterRunner::stall() {
  members_[state_.rank]->stalled = true;
  yield();
}

}  // namespace tegel::cpu
