#include <algorithm>

#include "run.hpp"

// Whether an access has memory to go to, and a read a value to find.
namespace tegel::check {
namespace {

/// How far a raw access may miss a buffer or a shared tensor, and its thread still go on. That room is the checker's.
constexpr std::size_t harmless_miss = 4096;

}  // namespace

/// For an access that leaves the plainly good part of its chunk. Returns false, or ends the thread, if it is bad.
bool Run::is_allowed(Thread& t, const Access& access, const Chunk& chunk) {
  const bool is_foreign =
      chunk.space == Space::unmapped || (chunk.owner != nullptr && chunk.owner->cluster != t.block->cluster);
  const Extent extent = is_foreign ? Extent{} : memory.extent_near(access.address, *t.block);
  if (chunk.owner != nullptr && extent.holds(access.address, access.bytes)) {
    if (!chunk.owner->is_resident || t.waits == 0) reporter.untimely_visit(t, access, !chunk.owner->is_resident);
    chunk.owner->visits[thread_key(t.block->number, t.number)] = {&t, access, record_of(t, access, 0)};
    return true;
  }
  if (chunk.space == Space::image ||
      (chunk.space == Space::host && (extent.end == 0 || extent.holds(access.address, access.bytes)))) {
    if (memory.may_use(access.address, access.bytes)) return true;
    reporter.host_memory(t, access);
    return false;
  }
  const bool is_near = extent.end != 0 && extent.distance(access.address) < harmless_miss &&
                       extent.distance(access.address + access.bytes) < harmless_miss;
  if (extent.buffer != nullptr && extent.buffer->written == nullptr && is_near) {
    reporter.freed(t, access, *extent.buffer);
    return false;
  }
  const bool goes_on = is_near && chunk.space != Space::host;
  reporter.outside_memory(t, access, extent, !goes_on);
  if (!goes_on) Scheduler::stop(t);
  return false;
}

/// For a read of which some bytes have no known writer.
void Run::check_written(Thread& t, const Access& access) {
  const auto is_marked = [&](std::uintptr_t byte) {
    const Chunk& chunk = memory.chunk_at(byte);
    return chunk.written == nullptr || (chunk.written[byte % chunk_bytes / 8] >> byte % 8 & 1) != 0;
  };
  // Host code may have left a byte's poison as it was, but hardly all of its word's. A short last word looks back.
  const auto is_unwritten = [&](std::uintptr_t byte) {
    if (is_marked(byte)) return false;
    const std::uintptr_t base = byte / chunk_bytes * chunk_bytes;
    const std::uintptr_t end = std::min((byte | 3) + 1, base + memory.chunk_at(byte).high);
    for (std::uintptr_t near = end - 4; near < end; ++near) {
      if (!is_marked(near) && !is_poisoned(near)) return false;
    }
    return true;
  };
  std::uintptr_t missing = 0;
  std::size_t written = 0;
  for (std::uintptr_t byte = access.address; byte < access.address + access.bytes; ++byte) {
    if (!is_unwritten(byte)) {
      ++written;
    } else if (memory.is_value_byte(byte, *t.block, false)) {
      return reporter.unwritten(t, access, byte);
    } else if (missing == 0 && memory.is_value_byte(byte, *t.block, true)) {
      missing = byte;
    }
  }
  // Where the type is not known, any part may be padding.
  if (missing != 0 && written == 0) reporter.unwritten(t, access, missing);
  // Marks spare the next read this search. On a part of a word they would hide what speaks for the rest.
  if (written < access.bytes || (access.address | access.bytes) % 4 != 0) return;
  for (std::uintptr_t word = access.address; word < access.address + access.bytes; word += 4) {
    if (std::uint8_t* marks = memory.chunk_at(word).written) marks[word % chunk_bytes / 8] |= 0xfU << word % 8;
  }
}

}  // namespace tegel::check
