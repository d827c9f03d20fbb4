#include <utility>

#include "run.hpp"

// What atomics, fences and volatile accesses order.
namespace tegel::check {
namespace {

bool acquires(int order) { return order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE; }
bool releases(int order) { return order >= __ATOMIC_RELEASE; }

}  // namespace

void Run::access_volatile(Thread& t, Access access) {
  const bool is_write = writes(access.action);
  const bool updates = std::exchange(t.polled, is_write ? 0 : access.address) == access.address;
  const bool signals = launch.cuda != nullptr && access.bytes <= 8 && access.address % access.bytes == 0 &&
                       (!is_write || t.fenced || (!updates && !memory.is_shared(access.address, *t.block)));
  if (!signals) {
    this->access(t, access);
    if (!is_write) scheduler.note_poll(t, access);
    return;
  }
  access.action = is_write ? Action::atomic_write : Action::atomic_read;
  before_atomic(t, access, !is_write);
  after_atomic(t, access, {__ATOMIC_RELAXED, !is_write, is_write});
}

void Run::before_atomic(Thread& t, const Access& access, bool uses_value) {
  ++accesses;
  settle(t);
  scheduler.step(t, access.site);
  scheduler.before_atomic(t);
  // A miss that is harmless is reported afterwards, with the rest.
  Chunk& chunk = memory.chunk_at(access.address);
  if (chunk.space == Space::unmapped || (chunk.space == Space::host && chunk.high == 0)) is_allowed(t, access, chunk);
  if (writes(access.action) && chunk.space != Space::unwatched)
    memory.save(chunk, access.address / chunk_bytes * chunk_bytes);
  if (access.address % access.bytes != 0) {
    reporter.misaligned(t, access.site, access.address, access.bytes);
    Scheduler::stop(t);
  }
  const std::size_t offset = access.address % chunk_bytes;
  if (!uses_value || !t.block->is_checked || chunk.written == nullptr || offset + access.bytes > chunk.high) return;
  if ((((1U << access.bytes) - 1) << offset % 8 & ~chunk.written[offset / 8]) != 0) check_written(t, access);
}

void Run::after_atomic(Thread& t, const Access& access, const Atomic& how) {
  Block* const owner = memory.chunk_at(access.address).owner;
  auto& released = owner != nullptr ? owner->released : released_;
  const auto found = released.find(access.address);
  // CUDA's own manual counts on a branch to order what follows an atomic.
  const bool is_acquiring = how.reads && (acquires(how.order) || launch.cuda != nullptr);
  if (how.reads && found != released.end()) (is_acquiring ? t.knows : t.seen).learn(found->second);
  has_atomics = true;
  if (owner != t.block) {
    has_acquired |= is_acquiring;
    if (first_atomic_block_ < 0) first_atomic_block_ = t.block->number;
    has_atomics_between_blocks |= first_atomic_block_ != t.block->number;
  }
  check(t, access, false);
  if (writes(access.action)) {
    // An update passes on what earlier ones released; a store starts afresh.
    const Knowledge given = releases(how.order) ? release(t) : t.fenced;
    const bool is_flag = given || found != released.end();
    if (found != released.end() && !how.reads) found->second = {};
    if (given) released[access.address].learn(given);
    if (launch.cuda != nullptr && owner == nullptr && is_flag) {
      latest_.insert_or_assign(access.address, record_of(t, access, 0));
    }
    if (launch.is_block_level && (t.turn == nullptr || t.turn->is_role) && t.block->threads.size() > 1)
      reporter.uniform_atomic(t, access);
  }
  if (how.changed) {
    scheduler.note_atomic_write(t);
  } else {
    scheduler.note_poll(t, access);
  }
}

void Run::fence(Thread& t, int order) {
  if (acquires(order)) t.knows.learn(std::exchange(t.seen, {}));
  if (releases(order)) t.fenced = release(t);
}

}  // namespace tegel::check
