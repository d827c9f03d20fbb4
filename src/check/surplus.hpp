#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "journal.hpp"
#include "threads.hpp"

namespace tegel::check {

inline constexpr int records_a_word = 5;

/// The accesses to one word for which its history has no room.
struct Spill {
  void add(const Record& record);

  /// Takes out the accesses of some kinds to some bytes.
  void drop(unsigned kinds, unsigned bytes);

  std::vector<Record> records;
  /// A bit for each action among them.
  unsigned actions = 0;

  /// Threads that agree in all of this are known to come after the records.
  struct Witness {
    Knowledge knows;
    Index block = -1;
    std::uint32_t synced = 0;
    Action action{};
    unsigned bytes = 0;

    bool operator==(const Witness&) const = default;
  } witness;
};

/// What a chunk keeps beside its history, once more threads use a word than that can hold.
class Surplus {
 public:
  /// Neighbouring threads for whose reads of some bytes a word's history already stands.
  struct Readers {
    bool holds(const Thread& t) const { return (thread ^ t.number) >> shift == 0; }

    /// They differ from this thread only in the lowest `shift` bits.
    std::uint16_t thread = 0;
    std::uint8_t shift : 4 = 0;
    std::uint8_t bytes : 4 = 0;
    /// The record that a read of the whole word from farther away would fill, or `records_a_word`.
    std::uint8_t next = 0;
  };

  /// Those of each word from this one on, if they are of t's block and its clock has not moved since. Otherwise null.
  const Readers* readers_for(const Thread& t, std::uintptr_t word) const {
    return is_current(t) ? &readers_[word_of(word)] : nullptr;
  }

  /// After a read by t that had no finding, and of which the history has a record.
  [[gnu::always_inline]] void set_readers(const Thread& t, std::uintptr_t word, unsigned bytes, unsigned shift,
                                          std::size_t next) {
    if (!is_current(t)) {
      block_ = static_cast<std::uint32_t>(t.block->number);
      now_ = t.block->now;
      readers_ = {};
    }
    if (shift > 0) lose(block_, now_, Action::read, true);
    Readers& readers = readers_[word_of(word)];
    if (bytes != 0xf) {
      if (readers.shift == shift && readers.holds(t)) bytes |= readers.bytes;
      next = records_a_word;
    }
    readers = {static_cast<std::uint16_t>(t.number), static_cast<std::uint8_t>(shift), static_cast<std::uint8_t>(bytes),
               static_cast<std::uint8_t>(next)};
  }
  void clear_readers(std::uintptr_t word) { readers_[word_of(word)] = {}; }

  /// Notes an access of which no record is left. With `has_stand_ins`, a barrier that orders the others orders it too.
  [[gnu::always_inline]] void lose(std::uint32_t block, std::uint32_t time, Action action, bool has_stand_ins) {
    lost_block_ = lost_ == 0 || lost_block_ == block ? block : no_block;
    lost_time_ = std::max(lost_time_, time);
    lost_ |= bit(action);
    if (!has_stand_ins) evicted_ |= bit(action);
  }

  /// Whether a lost access, of one of these actions, may race with t's next one where no record does.
  [[gnu::always_inline]] bool casts_doubt(const Thread& t, unsigned actions) const {
    return (actions & (t.knows ? lost_ : evicted_)) != 0 &&
           (lost_block_ != static_cast<std::uint32_t>(t.block->number) || lost_time_ >= t.block->synced);
  }

  /// Keeps the access instead.
  void spill(std::uintptr_t word, const Record& record);
  /// May be null.
  Spill* spill_of(std::uintptr_t word) const { return spills_ != nullptr ? &(*spills_)[word_of(word)] : nullptr; }

  /// For shared memory that goes to another block.
  void clear();

 private:
  static constexpr std::uint32_t no_block = ~0U;

  bool is_current(const Thread& t) const {
    return block_ == static_cast<std::uint32_t>(t.block->number) && now_ == t.block->now;
  }

  std::uint32_t block_ = no_block;
  std::uint32_t now_ = 0;
  std::array<Readers, chunk_words> readers_{};

  /// The actions of all lost accesses, and of those without stand-ins. If one block made them all, the time of the
  /// last.
  unsigned lost_ = 0;
  unsigned evicted_ = 0;
  std::uint32_t lost_block_ = no_block;
  std::uint32_t lost_time_ = 0;

  std::unique_ptr<std::array<Spill, chunk_words>> spills_;
};

}  // namespace tegel::check
