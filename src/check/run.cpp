#include "run.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

// Compares each access with the history of its words.
namespace tegel::check {
namespace {

constexpr unsigned plain_writes = bit(Action::write) | bit(Action::copying) | bit(Action::copied);

/// For each action: those that it races with unless they are ordered, and those whose races it would show as well.
constexpr unsigned conflicts[] = {plain_writes | bit(Action::atomic_write), plain_writes, ~0U,
                                  plain_writes | bit(Action::read),         ~0U,          0};
constexpr unsigned covers[] = {
    bit(Action::read) | bit(Action::atomic_read),         bit(Action::atomic_read), ~bit(Action::copying),
    bit(Action::atomic_write) | bit(Action::atomic_read), ~bit(Action::copying),    ~0U};

/// The bytes of an access that a mask names in one word.
Access part_of(const Access& access, std::uintptr_t word, unsigned bytes) {
  const int first = std::countr_zero(bytes);
  return {word + first, static_cast<std::size_t>(std::bit_width(bytes) - first), access.action, access.site};
}

Spill* spill_of(const Chunk& chunk, std::uintptr_t word) {
  return chunk.surplus != nullptr ? chunk.surplus->spill_of(word) : nullptr;
}

/// A block that says it is done with its memory has finished its writes there too, though others may not read them.
Record as_read(Record record) {
  record.action = Action::read;
  return record;
}

/// For each `distance`, the low bits in which the numbers of a block's threads may differ.
constexpr unsigned shifts[] = {5, 7, 10, 10};

}  // namespace

[[gnu::always_inline]] inline Record& Run::displace(Chunk& chunk, std::uintptr_t word, Record& old,
                                                    bool has_stand_ins) {
  Surplus& surplus = memory.surplus_of(chunk);
  chunk.keeps_all() ? surplus.spill(word, old) : surplus.lose(old.block, old.time, old.action, has_stand_ins);
  return old;
}

/// Room in a word's history, which is another record's if that is full.
[[gnu::always_inline]] inline Record& Run::new_record(Chunk& chunk, std::uintptr_t word) {
  auto& records = chunk.history->records[word_of(word)];
  std::uint8_t& count = chunk.history->counts[word_of(word)];
  if (count < records_a_word) [[likely]]
    return records[count++];
  // Reads come first among the actions, and are missed least.
  return displace(chunk, word,
                  *std::ranges::min_element(records, {}, [](const Record& old) { return Action{old.action}; }), false);
}

/// Compares an access with a word's history, and enters it. Of many unordered readers it keeps the two that lie
/// farthest apart: whatever barrier orders a writer after both orders it after all. So a read that `is_plain`, with no
/// fault of its own, also answers for those that would leave the two no farther apart.
[[gnu::always_inline]] inline void Run::check_word(Thread& t, const Access& access, Action what, Chunk& chunk,
                                                   std::uintptr_t word, unsigned bytes, bool is_plain) {
  History& history = memory.history_of(chunk);
  Record* const records = history.records[word_of(word)];
  Record* end = records + history.counts[word_of(word)];
  const auto action = static_cast<int>(what);
  is_plain &= !chunk.keeps_all();
  Record* peer = nullptr;
  Record* other_peer = nullptr;
  for (Record* old = records; old != end;) {
    if ((old->bytes & bytes) != 0) {
      const bool is_past = is_synced(*old, t) && old->action != Action::copying;
      const bool is_ordered = is_past || (precedes(*old, t) && old->action != Action::copying);
      if (!is_past && (conflicts[action] & bit(old->action)) != 0) [[unlikely]] {
        is_plain = false;
        if (!is_ordered) conflict(t, access, *old, word, old->bytes & bytes);
      }
      if ((covers[action] & bit(old->action)) != 0 && (is_ordered || (bit(what) & plain_writes) != 0)) {
        if ((old->bytes & ~bytes) == 0) {
          *old = *--end;
          continue;
        }
        old->bytes &= ~bytes;
      } else if (old->action == what && old->bytes == bytes && !is_agent(old->block)) {
        other_peer = std::exchange(peer, old);
      }
    }
    ++old;
  }
  history.counts[word_of(word)] = end - records;
  if (Surplus* const surplus = chunk.surplus.get()) {
    if (!is_plain) surplus->clear_readers(word);
    if (surplus->casts_doubt(t, conflicts[action])) [[unlikely]]
      doubtful_chunks.insert(name_of(chunk, word));
    if (Spill* const spill = surplus->spill_of(word)) check_spill(t, access, *spill, word, bytes);
  }

  int apart = peer != nullptr ? distance(*peer, t.block->number, t.number) : -1;
  if (other_peer != nullptr && distance(*peer, *other_peer) > apart) {
    apart = distance(*peer, *other_peer);
    other_peer = peer;
  }
  Record& now = other_peer != nullptr ? displace(chunk, word, *other_peer, true) : new_record(chunk, word);
  now = record_of(t, {word, 0, what, access.site}, bytes);
  if (!is_plain) return;
  if (apart >= 0) {
    memory.surplus_of(chunk).set_readers(t, word, bytes, shifts[apart], &now - records);
  } else if (chunk.surplus != nullptr) {
    chunk.surplus->set_readers(t, word, bytes, 0, history.counts[word_of(word)]);
  }
}

void Run::check_spill(Thread& t, const Access& access, Spill& spill, std::uintptr_t word, unsigned bytes) {
  const auto action = static_cast<int>(access.action);
  if ((spill.actions & conflicts[action]) != 0) {
    // Many threads may read a total to which many have added.
    const Spill::Witness witness{t.knows, t.block->number, t.block->synced, access.action, bytes};
    bool holds_for_others = witness != spill.witness;
    for (const Record& old : std::span(spill.records).first(holds_for_others ? spill.records.size() : 0)) {
      if ((old.bytes & bytes) == 0 || (conflicts[action] & bit(old.action)) == 0) continue;
      if (old.action != Action::copying && (is_synced(old, t) || is_known(old, t.knows))) continue;
      holds_for_others = false;
      if (old.action != Action::copying && precedes_in_block(old, t)) continue;
      conflict(t, access, old, word, old.bytes & bytes);
      break;
    }
    if (holds_for_others) spill.witness = witness;
  }
  if ((bit(access.action) & plain_writes) != 0) spill.drop(covers[action], bytes);
}

/// For an agent's access and an earlier one, of which at least one writes.
void Run::check_async_pair(Thread& t, const Access& part, const Record& now, const Record& old) {
  // Two of `add_async` never clash. The later stands for both, since nothing in the launch comes after either.
  if (is_agent(old.block) && is_atomic(old.action) && is_atomic(part.action)) return;
  if (old.action == Action::copying || !precedes(writes(part.action) ? as_read(old) : old, t)) {
    reporter.async_hazard(t, part, now.block, old, block_of(old));
  } else if (!is_agent(old.block)) {
    const bool is_shared = memory.chunk_at(part.address).space == Space::shared;
    if (is_shared ? !AsyncUnits::is_fenced(old, t) : writes(old.action) && !is_known(old, t.block->globally_fenced))
      reporter.unfenced(t, part, now.block, old, is_shared);
  }
}

/// As `check_word`, for an agent. Its read stands only for its own earlier ones, since threads do not learn its time
/// unasked.
void Run::check_async_word(Thread& t, const Access& access, const Record& now, Chunk& chunk, std::uintptr_t word) {
  History& history = memory.history_of(chunk);
  Record* const records = history.records[word_of(word)];
  int count = history.counts[word_of(word)];
  const auto meet = [&](const Record& old) {
    if (const unsigned bytes = old.bytes & now.bytes; bytes != 0 && (writes(old.action) || writes(access.action)))
      check_async_pair(t, part_of(access, word, bytes), now, old);
  };
  for (int i = 0; i < count; ++i) {
    Record& old = records[i];
    meet(old);
    if (!writes(access.action) && (writes(old.action) || old.block != now.block)) continue;
    old.bytes &= ~now.bytes;
    if (old.bytes == 0) records[i--] = records[--count];
  }
  history.counts[word_of(word)] = count;
  if (chunk.surplus != nullptr) {
    const unsigned rivals = conflicts[static_cast<int>(access.action)];
    chunk.surplus->clear_readers(word);
    if (chunk.surplus->casts_doubt(t, rivals)) doubtful_chunks.insert(name_of(chunk, word));
    if (Spill* const spill = chunk.surplus->spill_of(word); spill != nullptr && (spill->actions & rivals) != 0) {
      std::ranges::for_each(spill->records, meet);
      if (writes(access.action)) spill->drop(~0U, now.bytes);
    }
  }
  new_record(chunk, word) = now;
}

void Run::conflict(Thread& t, const Access& access, const Record& earlier, std::uintptr_t word, unsigned bytes) {
  const Access part = part_of(access, word, bytes);
  if (is_agent(earlier.block)) return reporter.async_hazard(t, part, 0, earlier, block_of(earlier));
  if (earlier.action == Action::copying) return reporter.hazard(t, part, earlier);
  if (is_atomic(earlier.action)) {
    const auto latest = latest_.find(access.address);
    if (latest != latest_.end() && precedes(latest->second, t)) return;
  }
  const bool may_be_guess =
      launch.cuda != nullptr && access.action == Action::read && earlier.action == Action::atomic_write;
  if (may_be_guess && (!t.guess || t.guess->access.address == access.address)) {
    t.guess = {access, earlier, {}};
    t.is_unsettled = true;
    t.slice = std::max(t.slice, 64);
    return;
  }
  if (access.action != Action::write || earlier.action != Action::write) return reporter.race(t, part, earlier);
  Collision& collision = t.collisions.emplace_back(Collision{part, earlier, {}});
  std::memcpy(collision.before.data(), reinterpret_cast<const void*>(part.address), part.bytes);
  t.is_unsettled = true;
  // g++ announces a copy's read after its write, and before either happens.
  t.slice = std::max(t.slice, 2);
}

void Run::settle(Thread& t) {
  if (!t.is_unsettled || t.in_snapshot) return;
  t.is_unsettled = false;
  if (!t.collisions.empty()) {
    const auto differing = std::ranges::find_if(t.collisions, [](const Collision& c) {
      return std::memcmp(c.before.data(), reinterpret_cast<const void*>(c.access.address), c.access.bytes) != 0;
    });
    const Collision& shown = differing != t.collisions.end() ? *differing : t.collisions.front();
    reporter.race(t, shown.access, shown.earlier, differing == t.collisions.end());
    t.collisions.clear();
  }
  if (const auto guess = std::exchange(t.guess, {})) reporter.race(t, guess->access, guess->earlier);
  if (t.stored.bytes > 0) check_stored(t);
  for (const Access& read : std::exchange(t.snapshot, {})) check(t, read, true);
}

/// Checks bounds and initialisation, and calls on_word(chunk, word, bytes, whether both are plainly good). Returns the
/// space of a checked access.
template <class CheckWord>
[[gnu::always_inline]] inline Space Run::check_words(Thread& t, const Access& access, bool uses_value,
                                                     CheckWord on_word) {
  const bool is_checked = t.block->is_checked;
  bool lacks_writer = false;
  Space space = Space::unwatched;
  for (const auto& [start, bytes] : t.past_tiles) {
    if (access.address - start < bytes && uses_value) reporter.past_tile(t, access);
  }
  for (std::uintptr_t at = access.address, left = access.bytes; left > 0;) {
    Chunk& chunk = memory.chunk_at(at);
    const std::uintptr_t base = at / chunk_bytes * chunk_bytes;
    const std::size_t end = at - base + std::min<std::size_t>(left, chunk_bytes - (at - base));
    const bool is_plain =
        at - base >= chunk.low && end <= chunk.high && (chunk.owner == nullptr || chunk.owner == t.block);
    if ((!is_plain && !is_allowed(t, access, chunk)) || chunk.space == Space::unwatched) return Space::unwatched;
    space = chunk.space;
    Journal::Page* const saved = writes(access.action) ? memory.save(chunk, base) : nullptr;
    for (std::size_t first = at - base; first < end; first = (first | 3) + 1) {
      const std::size_t word = first & ~std::size_t{3};
      const unsigned bytes = (0xfU << first % 4 & 0xfU) & (end - word < 4 ? (1U << (end - word)) - 1 : 0xfU);
      if (chunk.written != nullptr) {
        std::uint8_t& marks = chunk.written[word / 8];
        lacks_writer |= (bytes << word % 8 & ~marks) != 0;
        if (writes(access.action)) marks |= bytes << word % 8;
      }
      if (saved != nullptr) saved->changed[word / 8] |= bytes << word % 8;
      if (is_checked) on_word(chunk, base + word, bytes, is_plain && !lacks_writer);
    }
    left -= base + end - at;
    at = base + end;
  }
  if (!is_checked) return Space::unwatched;
  if (lacks_writer && uses_value) check_written(t, access);
  return space;
}

void Run::check(Thread& t, const Access& access, bool uses_value) {
  const bool is_plain_read = access.action == Action::read && uses_value && !profiles_ && t.past_tiles.empty();
  const Space space =
      check_words(t, access, uses_value, [&](Chunk& chunk, std::uintptr_t word, unsigned bytes, bool is_good) {
        check_word(t, access, access.action, chunk, word, bytes, is_plain_read && is_good);
      });
  if (profiles_ && space < Space::image && access.action != Action::copied) profiler.add(t, access);
}

void Run::access_async(Thread& t, const Access& access, std::uint32_t agent, std::uint32_t time) {
  ++accesses;
  settle(t);
  scheduler.count_step(t);
  Record now = record_of(t, access, 0);
  now.block = agent;
  now.time = time;
  check_words(t, access, !writes(access.action),
              [&](Chunk& chunk, std::uintptr_t word, unsigned bytes, bool /*is_good*/) {
                now.bytes = bytes;
                check_async_word(t, access, now, chunk, word);
              });
}

void Run::access(Thread& t, const Access& access) {
  ++accesses;
  if (t.is_unsettled) [[unlikely]] {
    if (t.in_snapshot) {
      const Chunk& chunk = memory.chunk_at(access.address);
      const std::size_t offset = access.address % chunk_bytes;
      if (offset >= chunk.low && offset + access.bytes <= chunk.high) return t.snapshot.push_back(access);
    }
    if (writes(access.action) || (t.collisions.empty() && !t.guess && t.stored.bytes == 0)) settle(t);
  }
  scheduler.step(t, access.site);
  if (writes(access.action)) {
    scheduler.note_write(t);
    if (!t.copies.empty() && access.action != Action::copying) [[unlikely]]
      check_own_sources(t, access);
  } else if (t.polls > 0) {
    scheduler.note_read(access.address);
  }
  check(t, access, !writes(access.action));
  if (writes(access.action) && t.strand->may_store_unset(access.bytes)) [[unlikely]] {
    const Chunk& chunk = memory.chunk_at(access.address);
    if (chunk.space != Space::buffer || access.address % chunk_bytes + access.bytes > chunk.high) return;
    t.stored = access;
    t.is_unsettled = true;
    t.slice = std::max(t.slice, 2);
  }
}

bool Run::join_readers(Thread& t, std::uintptr_t word, Site site) {
  const Chunk* const chunk = memory.recent_chunk(word);
  if (chunk == nullptr || chunk->surplus == nullptr || word % 4 != 0) return false;
  const Surplus::Readers* const readers = chunk->surplus->readers_for(t, word);
  if (readers == nullptr || readers->bytes != 0xf || readers->next == records_a_word || readers->holds(t) ||
      !t.past_tiles.empty() || !count_if_calm(t))
    return false;
  Record& now = chunk->history->records[word_of(word)][readers->next];
  if (readers->shift == 0) ++chunk->history->counts[word_of(word)];
  now = record_of(t, {word, 4, Action::read, site}, 0xf);
  chunk->surplus->set_readers(t, word, 0xf, shifts[distance(now, now.block, readers->thread)], readers->next);
  return true;
}

template <Action What>
bool Run::access_plainly(Thread& t, const Access& access) {
  Chunk* const chunk = memory.recent_chunk(access.address);
  const std::size_t offset = access.address % chunk_bytes;
  const std::size_t size = access.bytes;
  if (chunk == nullptr || chunk->history == nullptr || (offset & (size - 1)) != 0 || offset < chunk->low ||
      offset + size > chunk->high || (chunk->owner != nullptr && chunk->owner != t.block) || !is_calm(t) ||
      !t.block->is_checked || profiles_ || !t.past_tiles.empty()) {
    return false;
  }
  const unsigned marks = ((1U << size) - 1) << offset % 8 & 0xff;
  if constexpr (What == Action::read) {
    if (chunk->written != nullptr &&
        (marks & ~(chunk->written[offset / 8] & chunk->written[(offset + size - 1) / 8])) != 0)
      return false;
  } else {
    if (!t.copies.empty() || t.strand->may_store_unset(size)) return false;
    Journal::Page* const saved = memory.save(*chunk, access.address - offset);
    for (std::size_t at = offset; at < offset + size; at += 8) {
      if (chunk->written != nullptr) chunk->written[at / 8] |= marks;
      if (saved != nullptr) saved->changed[at / 8] |= marks;
    }
    scheduler.note_write(t);
  }
  ++accesses;
  scheduler.count_step(t);
  if (size == 4) {
    check_word(t, access, What, *chunk, access.address, 0xf, What == Action::read);
    return true;
  }
  for (std::uintptr_t at = access.address; at < access.address + size; at += 4)
    check_word(t, access, What, *chunk, at / 4 * 4, marks >> (at & 4) & 0xf, What == Action::read);
  return true;
}

template bool Run::access_plainly<Action::read>(Thread& t, const Access& access);
template bool Run::access_plainly<Action::write>(Thread& t, const Access& access);

void Run::excuse_guess(Thread& t, const Access& access) {
  if (t.guess && t.guess->access.address == access.address) t.guess.reset();
  const auto excuse = [&](Record& old) {
    const bool is_own =
        old.block == static_cast<std::uint32_t>(t.block->number) && old.thread == static_cast<unsigned>(t.number);
    if (is_own && old.action == Action::read) old.action = Action::atomic_read;
  };
  for (std::uintptr_t word = access.address; word < access.address + access.bytes; word += 4) {
    const Chunk& chunk = memory.chunk_at(word);
    if (chunk.history == nullptr) continue;
    std::ranges::for_each_n(chunk.history->records[word_of(word)], chunk.history->counts[word_of(word)], excuse);
    Spill* const spill = spill_of(chunk, word);
    if (spill != nullptr && (spill->actions & bit(Action::read)) != 0) std::ranges::for_each(spill->records, excuse);
  }
}

void Run::forget_finished(std::uintptr_t address, std::size_t bytes) {
  for (std::uintptr_t word = address; word < address + bytes; word += 4) {
    const Chunk& chunk = memory.chunk_at(word);
    if (chunk.history == nullptr) continue;
    Record* const records = chunk.history->records[word_of(word)];
    std::uint8_t& count = chunk.history->counts[word_of(word)];
    count = std::remove_if(records, records + count, [](const Record& old) { return old.action != Action::copying; }) -
            records;
    if (chunk.surplus != nullptr) chunk.surplus->clear_readers(word);
    if (Spill* const spill = spill_of(chunk, word)) spill->drop(~bit(Action::copying), 0xf);
  }
}

}  // namespace tegel::check
