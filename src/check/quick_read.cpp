#include "event.hpp"

// The commonest access of all, at half the cost: a read of one whole, written word, whose history holds only
// reads of all of it and writes that a block barrier has ordered.
namespace tegel::check {
namespace {

/// The word's chunk, if such a read of it needs no other check.
Chunk* plain_chunk(const Run& run, const Thread& t, std::uintptr_t address) {
  Chunk* const chunk = run.memory.recent_chunk(address);
  const std::size_t offset = address % chunk_bytes;
  const bool is_plain = chunk != nullptr && offset % 4 == 0 && offset >= chunk->low && offset + 4 <= chunk->high &&
                        chunk->history != nullptr && (chunk->owner == nullptr || chunk->owner == t.block) &&
                        (chunk->written == nullptr || (chunk->written[offset / 8] >> offset % 8 & 0xf) == 0xf);
  return is_plain ? chunk : nullptr;
}

[[gnu::noinline]] void enter(Record& record, std::uintptr_t pc) {
  const Event event(pc);
  record = record_of(event.thread, event.access(nullptr, 4, Action::read), 0xf);
}

/// Returns false, having done nothing, for any other read.
[[gnu::always_inline]] inline bool read_quickly(std::uintptr_t address, std::uintptr_t pc) {
  Run& run = *Run::current;
  Thread& t = *watched->thread;
  const Block& block = *t.block;
  if (t.is_unsettled || t.polls > 0 || t.slice <= 0 || t.knows || !block.is_checked || run.profiles()) return false;
  const Chunk* const chunk = plain_chunk(run, t, address);
  if (chunk == nullptr) return false;

  std::uint8_t& count = chunk->history->counts[address % chunk_bytes / 4];
  Record* const records = chunk->history->records[address % chunk_bytes / 4];
  Record* first = nullptr;
  Record* second = nullptr;
  for (Record *old = records, *const end = records + count; old != end; ++old) {
    if (old->action == Action::read && old->bytes == 0xf) {
      second = std::exchange(first, old);
    } else if (old->action != Action::write || old->block != static_cast<std::uint32_t>(block.number) ||
               old->time >= block.synced) {
      return false;
    }
  }
  if (count == records_a_word) return false;
  run.scheduler.count_step(t);
  ++run.accesses;

  // As in `Run::check_word`, but a reader that would leave the pair no farther apart is not entered.
  if (first != nullptr && precedes_in_block(*first, t)) {
    enter(*first, pc);
  } else if (second == nullptr) {
    enter(records[count++], pc);
  } else if (precedes_in_block(*second, t) || distance(*first, block.number, t.number) > distance(*first, *second)) {
    enter(*second, pc);
  }
  return true;
}

}  // namespace

void on_word_read(const volatile void* address, std::uintptr_t pc) {
  if (!read_quickly(reinterpret_cast<std::uintptr_t>(address), pc)) on_access(address, 4, Action::read, pc);
}

}  // namespace tegel::check
