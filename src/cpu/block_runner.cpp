#include "block_runner.hpp"

#include <sched.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "cluster_runner.hpp"
#include "tegel/arch/place.hpp"
#include "tegel/base/error.hpp"
#include "tegel/base/hopper_hooks.hpp"

namespace tegel::cpu {
namespace {

/// The runner whose kernel this thread is in, if any.
thread_local BlockRunner* active = nullptr;

/// The stalls since anything moved. A cluster has at most 8192 threads, and each gets its turn.
thread_local int stalls = 0;
constexpr int stalls_for_deadlock = 1 << 18;

}  // namespace

void note_progress() { stalls = 0; }

BlockRunner& BlockRunner::running() {
  if (active == nullptr) throw Error("barriers and warp collectives work only inside a launched kernel");
  return *active;
}

bool is_in_kernel() { return active != nullptr; }

BlockRunner& BlockRunner::here() { return of_this_worker<BlockRunner>(); }

void BlockRunner::reserve_shared(std::size_t bytes) {
  std::size_t room = bytes + detail::arch::arena_alignment;
  if (arena_.size() < room) arena_.resize(room);
  void* arena = arena_.data();
  block_.shared = static_cast<unsigned char*>(std::align(detail::arch::arena_alignment, bytes, arena, room));
  alone_.shared[0] = block_.shared;
  alone_.shared_bytes = bytes;
}

unsigned char* BlockRunner::join(ClusterRunner& cluster, const hooks::CpuGrid& grid) {
  cluster_ = &cluster;
  reserve_shared(grid.shared_bytes);
  return block_.shared;
}

Index BlockRunner::run(const hooks::CpuGrid& grid, Index first, Index end, FirstFault& fault, Interrupt* interrupt) {
  grid_ = &grid;
  fault_ = &fault;
  interrupt_ = interrupt;
  reserve_shared(grid.shared_bytes);
  Index* const index = block_.index;
  index[0] = first % grid.blocks[0];
  index[1] = first / grid.blocks[0] % grid.blocks[1];
  index[2] = first / grid.blocks[0] / grid.blocks[1];
  active = this;
  Index number = first;
  while (number < end && !fault.raised.load(std::memory_order_relaxed)) {
    run_block();
    if (++number == end || (interrupt != nullptr && interrupt->is_due())) break;
    for (int axis = 0; axis < 3 && ++index[axis] == grid.blocks[axis]; ++axis) index[axis] = 0;
  }
  active = nullptr;
  return number;
}

void BlockRunner::run_block() {
  block_.next = {};
  blocked_ = false;
  run_threads();
  if (!blocked_) return;
  // The last thread to end switches back here.
  if (Fiber* const next = next_fiber()) switch_to(*next);
}

void BlockRunner::fiber_body() {
  for (BlockRunner& self = *active;;) {
    self.run_threads();
    Fiber* const next = self.next_fiber();
    self.idle_.push_back(self.running_);
    self.switch_to(next != nullptr ? *next : self.own_);
  }
}

/// Starts threads until none are left to start. One that throws ends, and the others go on.
void BlockRunner::run_threads() {
  while (unstarted() < grid_->threads) {
    resumed_ = none;
    loop_start_ = unstarted();
    try {
      grid_->run(grid_->work, block_);
    } catch (const std::exception& error) {
      fault_->raise(error.what());
    } catch (...) {
      fault_->raise("a kernel threw something that is not a std::exception");
    }
    if (!blocked_) continue;
    if (resumed_ == none) {
      end_threads(loop_start_, unstarted());
    } else {
      end_threads(resumed_, resumed_ + 1);
    }
  }
}

/// The running thread, which is about to block. Those before it in its loop have ended.
int BlockRunner::blocking_thread() { return resumed_ != none ? resumed_ : leave_loop(); }

[[gnu::noinline]] int BlockRunner::leave_loop() {
  if (!grid_->may_block) {
    throw KernelError("a kernel on Grid::over reached a barrier or a collective; give its Grid .blocks and .threads");
  }
  if (!blocked_) {
    blocked_ = true;
    loop_start_ = 0;
    group_arrivals_ = {};
    for (int first = 0; first < grid_->threads; first += warp_size) {
      warps_[first / warp_size].live = ~0U >> std::max(first + warp_size - grid_->threads, 0);
    }
  }
  const int thread = unstarted() - 1;
  // Whatever can fail comes before the thread is queued anywhere.
  if (idle_.empty() && unstarted() < grid_->threads) {
    fibers_.push_back(std::make_unique<Fiber>(fiber_body));
    idle_.push_back(fibers_.back().get());
  }
  end_threads(loop_start_, thread);
  fiber_of_[thread] = running_;
  return resumed_ = thread;
}

void BlockRunner::end_threads(int first, int end) {
  for (int thread = first; thread < end; ++thread) {
    Warp& warp = warps_[thread / warp_size];
    warp.live &= ~(1U << thread % warp_size);
    if (warp.waiting != 0 && warp.waiting == warp.live) release(thread / warp_size);
  }
}

/// Lets a warp's waiting lanes go on. They go first, while their stacks are still in the cache.
void BlockRunner::release(int warp) {
  Warp& state = warps_[warp];
  state.sides[state.side].lanes = state.waiting;
  state.side ^= 1;
  while (state.waiting != 0) {
    const int lane = std::bit_width(state.waiting) - 1;
    state.waiting ^= 1U << lane;
    ready_.push_front(warp * warp_size + lane);
  }
}

/// Chooses what runs next; null once every thread has ended.
Fiber* BlockRunner::next_fiber() {
  if (unstarted() < grid_->threads) {
    Fiber* const fiber = idle_.back();
    idle_.pop_back();
    return fiber;
  }
  if (ready_.empty()) open_a_barrier();
  if (ready_.empty()) return nullptr;
  resumed_ = ready_.pop();
  return fiber_of_[resumed_];
}

/// When nothing can run, all that could arrive has arrived, so even a barrier that some threads skip opens.
[[gnu::noinline]] void BlockRunner::open_a_barrier() {
  if (!at_cluster_.empty()) {
    cluster_->stall();
    active = this;
  }
  for (int warp = 0; ready_.empty() && warp * warp_size < grid_->threads; ++warp) {
    if (warps_[warp].waiting != 0) release(warp);
  }
  if (ready_.empty()) {
    for (const int thread : at_barrier_) ready_.push_back(thread);
    at_barrier_.clear();
  }
}

void BlockRunner::switch_to(Fiber& next) {
  if (&next != running_) std::exchange(running_, &next)->switch_to(next);
}

/// Returns when the running thread, which has been queued somewhere, is chosen again.
void BlockRunner::pause() { switch_to(*next_fiber()); }

void BlockRunner::block_barrier() {
  at_barrier_.push_back(blocking_thread());
  pause();
}

void BlockRunner::sleep() {
  blocking_thread();
  pause();
}

const hooks::ClusterState& BlockRunner::cluster() { return cluster_ != nullptr ? cluster_->state() : alone_; }

void BlockRunner::cluster_arrive() {
  if (cluster_ == nullptr) return;
  arrived_in_[running_thread()] = cluster_->phase();
  cluster_->arrive();
}

void BlockRunner::cluster_wait() {
  if (cluster_ == nullptr) return block_barrier();
  if (arrived_in_[running_thread()] != cluster_->phase()) return;
  at_cluster_.push_back(blocking_thread());
  pause();
}

void BlockRunner::leave_cluster_barrier() {
  for (const int thread : at_cluster_) ready_.push_back(thread);
  at_cluster_.clear();
}

const hooks::WarpExchange& BlockRunner::warp_exchange(const void* value, std::size_t bytes) {
  const int thread = blocking_thread();
  Warp& warp = warps_[thread / warp_size];
  hooks::WarpExchange& exchange = warp.sides[warp.side];
  std::memcpy(exchange.values[thread % warp_size], value, bytes);
  warp.waiting |= 1U << thread % warp_size;
  if (warp.waiting == warp.live) release(thread / warp_size);
  pause();
  return exchange;
}

void BlockRunner::poll() {
  // Most polls are not in a loop, and should cost neither a fiber nor a system call.
  constexpr unsigned polls_a_turn = 61;
  if (++polls_ % polls_a_turn != 0) return;
  if (polls_ / polls_a_turn % 256 == 0) sched_yield();
  // A wait that never ends can be interrupted too. The host's code must not run on a fiber.
  if (interrupt_ != nullptr && running_ == &own_ && !roles_.is_in_role() && interrupt_->poll()) fault_->raise("");
  note_progress();
  give_way();
}

void BlockRunner::stall() {
  if (++stalls > stalls_for_deadlock) {
    note_progress();
    throw KernelError(
        "a deadlock: threads wait at an mbarrier or a warpgroup's barrier, and none can go on; "
        "tegel check names the line");
  }
  give_way();
}

void BlockRunner::give_way() {
  // What this thread waits for may have ended with the fault.
  if (fault_->raised.load(std::memory_order_relaxed)) throw KernelError("stopped");
  if (roles_.is_in_role()) return roles_.yield();
  yield_to_cluster();
  if (grid_->threads == 1) return;
  ready_.push_back(blocking_thread());
  pause();
}

void BlockRunner::yield_to_cluster() {
  if (cluster_ == nullptr) return;
  cluster_->yield();
  active = this;
}

void BlockRunner::run_roles(int count, RoleRunner::Body body, const void* context) {
  roles_.start(count, body, context);
  while (roles_.run_round()) yield_to_cluster();
}

void BlockRunner::group_barrier(int id, int threads) {
  blocking_thread();
  const Index end = (group_arrivals_[id]++ / threads + 1) * threads;
  note_progress();
  while (group_arrivals_[id] < end) stall();
}

}  // namespace tegel::cpu

namespace tegel::hooks {

// These two are flattened because each return that follows a switch of stacks is mispredicted.
[[gnu::flatten]] void block_barrier() { cpu::BlockRunner::running().block_barrier(); }

[[gnu::flatten]] const WarpExchange& warp_exchange(const void* value, std::size_t bytes) {
  return cpu::BlockRunner::running().warp_exchange(value, bytes);
}

Seat seat() { return cpu::BlockRunner::running().seat(); }
const ClusterState& cluster() { return cpu::BlockRunner::running().cluster(); }
void cluster_arrive(bool /*releases*/) { cpu::BlockRunner::running().cluster_arrive(); }
void cluster_wait() { cpu::BlockRunner::running().cluster_wait(); }

void run_roles(int count, void (*role)(const void*, int), const void* context) {
  cpu::BlockRunner::running().run_roles(count, role, context);
}

void group_barrier(int id, int threads) { cpu::BlockRunner::running().group_barrier(id, threads); }

void poll() {
  if (cpu::active != nullptr) cpu::active->poll();
}

}  // namespace tegel::hooks
