#include "ready_threads.hpp"

#include <algorithm>

#include "tegel/runtime/check/checker.hpp"

namespace tegel::check {

std::deque<Thread*>& ReadyThreads::next() {
  if (!is_seeded()) return in_turn_;
  if (chosen_ != nullptr && !chosen_->ready.empty()) return chosen_->ready;
  Cluster* const best = *std::ranges::max_element(clusters_, {}, [](const Cluster* cluster) {
    return std::tuple(!cluster->ready.empty(), !cluster->is_stalled, cluster->priority);
  });
  if (best->is_stalled) note_change();
  return (chosen_ = best)->ready;
}

Thread& ReadyThreads::pop() {
  std::deque<Thread*>& threads = next();
  Thread& t = *threads.front();
  threads.pop_front();
  --count_;
  return t;
}

void ReadyThreads::admit(Cluster& cluster) {
  if (!is_seeded()) return;
  if (std::ranges::find(clusters_, &cluster) == clusters_.end()) clusters_.push_back(&cluster);
  cluster.priority = seed_ == 1 ? cluster.number : random_();
  cluster.is_stalled = false;
  std::deque<Thread*>& threads = cluster.ready;
  // std::shuffle gives another order with each standard library.
  for (std::size_t i = threads.size(); seed_ > 1 && i > 1; --i) std::swap(threads[i - 1], threads[random_() % i]);
  if (seed_ == 1) std::ranges::reverse(threads);
  chosen_ = nullptr;
}

void ReadyThreads::stall(Cluster& cluster) {
  cluster.is_stalled = has_stalled_ = true;
  chosen_ = nullptr;
}

void ReadyThreads::note_change() {
  if (!std::exchange(has_stalled_, false)) return;
  for (Cluster* cluster : clusters_) cluster->is_stalled = false;
  chosen_ = nullptr;
}

bool ReadyThreads::overtakes(Thread& t) {
  const std::uint64_t lot = seed_ > 1 ? random_() % 8 : 7;
  if (lot < 2) {
    t.block->cluster->priority = random_();
    chosen_ = nullptr;
  }
  // Each thread that is set aside keeps a stack, so the default schedules do that to few.
  const bool goes_last = lot == 2 && seed_ > CheckOptions{}.schedules;
  if (chosen_ != nullptr && !goes_last) return false;
  goes_last ? push_back(t) : push_front(t);
  return true;
}

}  // namespace tegel::check
