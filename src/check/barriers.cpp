#include <algorithm>
#include <cstring>

#include "scheduler.hpp"

// The scheduler's waits. One that some threads skip is reported, and opens once nobody else can arrive.
namespace tegel::check {
namespace {

using State = Thread::State;

/// A wait takes about as long as this many accesses.
constexpr int wait_steps = 8;

void demand_blocks(const Launch& launch) {
  if (launch.exact[0] == 0) return;
  throw KernelError("a kernel on Grid::over reached a barrier or a collective; give its Grid .blocks and .threads");
}

void place(Thread& t, Site site) {
  t.site = site;
  t.rounds = 0;
  for (const Strand::Round round : t.strand->rounds) t.rounds = mixed(t.rounds, round.number);
}

}  // namespace

bool Scheduler::skips(Site site) {
  const CheckOptions& options = ledger_.options;
  if (!options.list_waits && options.skip_wait.empty()) return false;
  const auto [entry, is_new] = skipped_.try_emplace(site);
  if (!is_new) return entry->second;
  // A collective's own waits are not the kernel's to leave out.
  const std::vector<Frame>& frames = frames_of(site);
  const auto call = std::ranges::find_if(frames, [](const Frame& frame) {
    return !frame.header.starts_with("arch/") && !frame.header.starts_with("cuda/") &&
           frame.header != "kernel/cluster.hpp";
  });
  auto caller = call != frames.end() && call->header.starts_with("kernel/") ? call + 1 : call;
  // A pipeline's `load` waits through its `fill`.
  if (caller != frames.end() && caller->header == "kernel/hopper/pipeline.hpp" && call->header == caller->header)
    ++caller;
  if (caller == frames.end() || caller->header.starts_with("kernel/")) return false;
  const std::string line = line_text(caller->file, caller->line);
  std::vector<std::string>& waits = ledger_.report.waits;
  if (options.list_waits && std::ranges::find(waits, line) == waits.end()) waits.push_back(line);
  return entry->second = line == options.skip_wait;
}

void Scheduler::block_barrier(Thread& t, Site site, bool orders) {
  demand_blocks(launch_);
  if (orders && skips(site)) return;
  step(t, site, wait_steps);
  place(t, site);
  if (t.block->at_barrier++ == 0) t.block->orders = orders;
  rest(t, State::at_barrier);
  pause(t);
}

const hooks::WarpExchange& Scheduler::warp_exchange(Thread& t, Site site, bool orders, const void* value,
                                                    std::size_t bytes) {
  demand_blocks(launch_);
  Warp& warp = *t.warp;
  if (orders && skips(site)) return warp.sides[0];
  step(t, site, wait_steps);
  hooks::WarpExchange& exchange = warp.sides[warp.side];
  std::memcpy(exchange.values[t.number % warp_size], value, bytes);
  place(t, site);
  warp.waiting |= 1U << t.number % warp_size;
  warp.orders = orders;
  rest(t, State::in_warp);
  pause(t);
  return exchange;
}

void Scheduler::group_barrier(Thread& t, Site site, int id, int threads) {
  if (skips(site)) return;
  step(t, site, wait_steps);
  client_.settle(t);
  place(t, site);
  Block& block = *t.block;
  block.groups[id].push_back(&t);
  if (std::ssize(block.groups[id]) < threads) return sleep(t, site, State::in_group);

  const auto number = static_cast<std::uint32_t>(block.number);
  const int first = t.number / threads * threads;
  t.state = State::in_group;
  ++block.now;
  for (int i = first; i < first + threads; i += warp_size) t.knows.learn(warp_key(number, i), block.now);
  gather(block, first, first + threads, State::in_group, true);
  t.state = State::running;
  for (Thread* other : std::exchange(block.groups[id], {})) {
    other->gathered = block.now;
    if (other != &t) wake(*other);
  }
}

void Scheduler::sleep(Thread& t, Site site, State state) {
  client_.settle(t);
  t.site = site;
  t.state = state;
  pause(t);
}

void Scheduler::wake(Thread& t) {
  t.state = State::running;
  ready_.push_back(t);
}

/// The running thread waits or ends, which may be what others wait for.
void Scheduler::rest(Thread& t, State state) {
  Block& block = *t.block;
  client_.settle(t);
  t.state = state;
  if (state >= State::ended) leave_cluster(t);
  --block.running;
  if (Warp& warp = *t.warp; --warp.running == 0) {
    if (ledger_.options.profile) profiler_.flush(block, t.number / warp_size);
    if (warp.waiting != 0) open_warp(block, t.number / warp_size);
  }
  if (block.running > 0) return;
  if (block.at_barrier > 0) return open_barrier(block);
  block.is_resident = false;
  check_visits(block);
  check_collectives(block);
  units_.end_block(block);
  if (--block.cluster->resident > 0) return;
  --resident_;
  oldest_ = INT64_MAX;
  for (const Cluster& other : clusters_) oldest_ = other.resident > 0 ? std::min(oldest_, other.number) : oldest_;
  if (resident_ > 0) admit();
}

/// Checks that these threads all wait in one place, and lets them pool what they have acquired.
void Scheduler::gather(Block& block, int first, int end, State state, bool orders) {
  Thread* leader = nullptr;
  Knowledge pooled;
  // In plain CUDA, one thread's atomic also passes on what the others have fenced before the barrier.
  Knowledge fenced;
  for (int i = first; i < end; ++i) {
    Thread& t = block.threads[i];
    if (t.state != state) continue;
    if (leader == nullptr) leader = &t;
    if (orders && t.knows) pooled.learn(t.knows);
    if (launch_.cuda != nullptr && t.fenced) fenced.learn(t.fenced);
  }
  std::vector<const Thread*> missing;
  for (int i = first; i < end; ++i) {
    Thread& t = block.threads[i];
    const bool is_excused = t.state == State::stopped || (t.state == State::ended && launch_.cuda && !t.ran_to_end);
    const bool is_there = t.state == state && t.rounds == leader->rounds && is_same_place(t.site, leader->site);
    if (!is_excused && !is_there) missing.push_back(&t);
    if (pooled && t.state == state) t.knows = pooled;
    if (fenced && t.state == state) t.fenced = fenced;
  }
  if (!missing.empty()) reporter_.divergence(*leader, missing, end - first);
}

void Scheduler::open_warp(Block& block, int number) {
  Warp& warp = block.warps[number];
  const int first = number * warp_size;
  const int end = std::min(first + warp_size, static_cast<int>(block.threads.size()));
  gather(block, first, end, State::in_warp, warp.orders);
  if (warp.orders) warp.synced = ++block.now;
  warp.sides[warp.side].lanes = std::exchange(warp.waiting, 0);
  warp.side ^= 1;
  // These lanes go first, while their stacks are still in the cache.
  for (int i = end - 1; i >= first; --i) {
    Thread& t = block.threads[i];
    if (t.state != State::in_warp) continue;
    t.state = State::running;
    ++warp.running;
    ++block.running;
    ready_.push_front(t);
  }
}

void Scheduler::open_barrier(Block& block) {
  gather(block, 0, static_cast<int>(block.threads.size()), State::at_barrier, block.orders);
  (block.orders ? block.synced : block.met) = ++block.now;
  block.running = std::exchange(block.at_barrier, 0);
  for (Thread& t : block.threads) {
    if (t.state != State::at_barrier) continue;
    t.state = State::running;
    ++t.warp->running;
    ready_.push_back(t);
  }
}

}  // namespace tegel::check
