#include <algorithm>

#include "scheduler.hpp"

// The scheduler's cluster barrier, and the lifetime of shared memory that other blocks use.
namespace tegel::check {

using State = Thread::State;

void Scheduler::cluster_arrive(Thread& t, Site site, bool releases) {
  if (skips(site)) return;
  step(t, site);
  client_.settle(t);
  Cluster& cluster = *t.block->cluster;
  if (t.arrivals > cluster.phases)
    return reporter_.cluster_misuse(t, site, "arrives again before the barrier has opened");
  ++t.arrivals;
  if (releases) cluster.gathering.learn(release(t));
  t.gathered = t.block->now;
  cluster.last_arrival = {&t, site};
  if (--cluster.awaited == 0) open_cluster(cluster);
}

void Scheduler::cluster_wait(Thread& t, Site site) {
  if (skips(site)) return;
  Cluster& cluster = *t.block->cluster;
  if (t.waits == t.arrivals) return reporter_.cluster_misuse(t, site, "waits without having arrived");
  if (t.arrivals > cluster.phases) sleep(t, site, State::in_cluster);
  t.waits = t.arrivals;
  t.knows.learn(cluster.released);
}

void Scheduler::open_cluster(Cluster& cluster) {
  ++cluster.phases;
  cluster.released = cluster.gathering;
  Index missing = 0;
  for (Block& block : cluster.blocks) {
    for (Thread& t : block.threads) {
      missing += t.state == State::ended && t.arrivals < cluster.phases ? 1 : 0;
      cluster.awaited += t.state < State::ended ? 1 : 0;
      if (t.state == State::in_cluster) wake(t);
    }
  }
  const auto [last, site] = std::exchange(cluster.last_arrival, {});
  if (missing > 0) reporter_.cluster_misuse(*last, site, detail::text("arrives, but ", missing, " others ended first"));
}

/// A thread that ends counts as arrived.
void Scheduler::leave_cluster(Thread& t) {
  Cluster& cluster = *t.block->cluster;
  if (t.arrivals <= cluster.phases && --cluster.awaited == 0 && cluster.last_arrival.first != nullptr) {
    open_cluster(cluster);
  }
}

/// A block's shared memory ends with it, and so every visit from another block must come first.
void Scheduler::check_visits(const Block& block) {
  for (const auto& [key, visit] : block.visits) {
    const auto has_seen = [&record = visit.record](const Thread& t) { return precedes(record, t); };
    if (std::ranges::none_of(block.threads, has_seen)) reporter_.untimely_visit(*visit.thread, visit.access, true);
  }
}

}  // namespace tegel::check
