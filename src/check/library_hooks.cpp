#include <algorithm>
#include <cstring>

#include "event.hpp"

// What tegel/base/checker_hooks.hpp declares.
namespace tegel::hooks::checker {
namespace {

using check::Action;
using check::demand_kernel;
using check::Event;
using check::Run;
using check::Thread;
using check::watched;

bool is_local(const volatile void* address) {
  return reinterpret_cast<std::uintptr_t>(address) - watched->stack < watched->stack_bytes;
}

void announce_refusal(std::uintptr_t pc, bool by_require) {
  if (watched == nullptr) return;
  Thread& t = *std::exchange(watched, nullptr)->thread;
  Run::current->scheduler.expect_refusal(t, t.strand->calls.site(pc), by_require);
}

void wait_for_block(std::uintptr_t pc, bool orders) {
  demand_kernel();
  const Event event(pc);
  event.run.scheduler.block_barrier(event.thread, event.site, orders);
}

const WarpExchange& wait_for_warp(std::uintptr_t pc, bool orders, const void* value, std::size_t bytes) {
  demand_kernel();
  const Event event(pc);
  return event.run.scheduler.warp_exchange(event.thread, event.site, orders, value, bytes);
}

/// Only a block-level kernel's callbacks and roles must keep to their own locals.
void enter(Thread& t, const Turn* turn) {
  t.turn = turn;
  const bool is_bound = turn != nullptr && Run::current->launch.is_block_level && t.block->threads.size() > 1;
  t.strand->writable =
      is_bound ? reinterpret_cast<std::uintptr_t>(turn->frame) - t.strand->stack : t.strand->stack_bytes;
}

}  // namespace

void stop_watching() { watched = nullptr; }

void start_watching() {
  const Thread* const t = Run::current != nullptr ? Run::current->scheduler.running() : nullptr;
  watched = t != nullptr ? t->strand : nullptr;
}

void about_to_refuse() { announce_refusal(TEGEL_CALLER, false); }
void about_to_fail() { announce_refusal(TEGEL_CALLER, true); }

void* outside(const void* data, const Index* coordinate, const Index* shape, int rank, std::size_t element_bytes) {
  if (watched == nullptr) {
    check::report_in_host("out-of-bounds", "index " + check::list_text({coordinate, coordinate + rank}) +
                                               " is outside the shape " + check::list_text({shape, shape + rank}));
    return check::Memory::spare_element(element_bytes);
  }
  const Event event(TEGEL_CALLER);
  event.run.scheduler.step(event.thread, event.site);
  event.run.reporter.outside_tensor(event.thread, event.site, reinterpret_cast<std::uintptr_t>(data), coordinate, shape,
                                    rank);
  return check::Memory::spare_element(element_bytes);
}

void* outside_lanes(Index lane, int width, std::size_t lane_bytes) {
  if (watched == nullptr) {
    check::report_in_host("out-of-bounds", detail::text("lane ", lane, " is outside a vector of ", width));
    return check::Memory::spare_element(lane_bytes);
  }
  const Event event(TEGEL_CALLER);
  event.run.scheduler.step(event.thread, event.site);
  event.run.reporter.outside_lanes(event.thread, event.site, lane, width);
  return check::Memory::spare_element(lane_bytes);
}

void note_view(const volatile void* data, Index first, Index last, std::size_t element_bytes) {
  if (check::BigLock::is_held() || last < first) return;
  const check::BigLock lock;
  const auto address = reinterpret_cast<std::uintptr_t>(data);
  if (check::allocation_at(address) != nullptr) return;
  check::add_view(address + first * element_bytes, address + (last + 1) * element_bytes);
}

void join_collective(const char* name, int thread, int threads, const Fingerprint* arguments, int count) {
  if (watched == nullptr) return;
  std::uint64_t digest = 0;
  for (const Fingerprint* one = arguments; one != arguments + count; ++one) {
    digest = check::mixed(digest, is_local(one->data) ? 0 : reinterpret_cast<std::uintptr_t>(one->data));
    digest = check::mixed(digest, one->rest);
  }
  const Event event(TEGEL_CALLER);
  event.run.scheduler.join_collective(event.thread, event.site, name, thread, threads, digest);
}

void compare_orders(const void* result, const void* swapped, std::size_t bytes) {
  if (watched == nullptr) return;
  const Event event(TEGEL_CALLER);
  if (std::memcmp(result, swapped, bytes) != 0) event.run.reporter.does_not_commute(event.thread, event.site);
}

void note_instructions(const char* call, const char* instructions, const char* reason) {
  if (watched == nullptr || !Run::current->profiles()) return;
  const Event event(TEGEL_CALLER);
  if (event.thread.number % 128 == 0) event.run.profiler.note(event.site, call, instructions, reason);
}

Seat seat() {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  return {event.thread.number, static_cast<int>(event.thread.block->threads.size())};
}

bool is_muted() { return Run::current != nullptr && Run::current->is_repeat(); }

void block_barrier() { wait_for_block(TEGEL_CALLER, true); }
void rendezvous() { wait_for_block(TEGEL_CALLER, false); }
void warp_barrier() { wait_for_warp(TEGEL_CALLER, true, "", 1); }

const WarpExchange& warp_exchange(const void* value, std::size_t bytes) {
  return wait_for_warp(TEGEL_CALLER, false, value, bytes);
}

const ClusterState& cluster() {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  check::Block& mine = *event.thread.block;
  auto& state = *static_cast<ClusterState*>(check::Memory::block_storage(mine, &mine, sizeof(ClusterState)));
  std::ranges::copy(event.run.launch.cluster, state.shape);
  state.shared_bytes = event.run.memory.arena_bytes();
  int rank = 0;
  for (const check::Block& block : mine.cluster->blocks) {
    if (&block == &mine) state.rank = rank;
    state.shared[rank++] = reinterpret_cast<unsigned char*>(block.arenas);
  }
  return state;
}

void cluster_arrive(bool releases) {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  event.run.scheduler.cluster_arrive(event.thread, event.site, releases);
}

void cluster_wait() {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  event.run.scheduler.cluster_wait(event.thread, event.site);
}

void* block_storage(const void* key, std::size_t bytes) {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  return check::Memory::block_storage(*event.thread.block, key, bytes);
}

bool is_shared(const void* address) {
  if (watched == nullptr) return false;
  const Event event(TEGEL_CALLER);
  return event.run.memory.is_shared(reinterpret_cast<std::uintptr_t>(address), *event.thread.block);
}

bool is_global(const void* address) { return watched != nullptr && !is_local(address) && !is_shared(address); }

void hand_over(const void* shared, std::size_t bytes) {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  event.run.forget_finished(reinterpret_cast<std::uintptr_t>(shared), bytes);
}

void copy_async(void* shared, const void* global, int bytes, int valid_bytes) {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  event.run.start_copy(event.thread, event.access(shared, bytes, Action::copying),
                       event.access(global, valid_bytes, Action::read));
}

void commit_copies() {
  if (watched != nullptr) ++watched->thread->open_group;
}

void wait_copies(int pending) {
  if (watched == nullptr) return;
  const Event event(TEGEL_CALLER);
  if (!event.run.scheduler.skips(event.site)) event.run.land_copies(event.thread, pending);
}

void begin_snapshot() {
  if (watched == nullptr) return;
  Thread& t = *watched->thread;
  if (t.is_unsettled) {
    const Event event(TEGEL_CALLER);
    event.run.settle(t);
  }
  t.is_unsettled = t.in_snapshot = true;
}

void end_snapshot() {
  if (watched != nullptr) watched->thread->in_snapshot = false;
}

void forget_snapshot() {
  if (watched == nullptr) return;
  const Event event(TEGEL_CALLER);
  event.thread.snapshot.clear();
}

void hold_tile(const void* shared, std::size_t bytes, bool is_held) {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  const std::pair tile(reinterpret_cast<std::uintptr_t>(shared), bytes);
  std::erase(event.thread.past_tiles, tile);
  if (is_held) return;
  event.run.settle(event.thread);
  event.thread.past_tiles.push_back(tile);
  ++event.thread.block->now;  // which ends the reads that need no check
}

void move_registers() {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  if (std::exchange(event.thread.has_moved_registers, true)) event.run.reporter.moved_again(event.thread, event.site);
}

void begin_turn(Turn& turn) {
  if (watched == nullptr) return;
  turn.outer = watched->thread->turn;
  enter(*watched->thread, &turn);
}

void end_turn(const Turn& turn) {
  if (watched != nullptr) enter(*watched->thread, turn.outer);
}

}  // namespace tegel::hooks::checker
