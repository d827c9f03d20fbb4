#pragma once

#include <memory>
#include <set>

#include "heap.hpp"
#include "journal.hpp"
#include "launch.hpp"
#include "surplus.hpp"
#include "threads.hpp"

namespace tegel::check {

/// `image` is the program's static data, and `unwatched` the checker's own room.
enum class Space : std::uint8_t { buffer, shared, host, image, unwatched, unmapped };

/// The accesses that each word of a chunk remembers.
struct History {
  std::uint8_t counts[chunk_words];
  Record records[chunk_words][records_a_word];
};

/// What one launch knows of 256 aligned bytes.
struct Chunk {
  /// Accesses between these offsets need no closer look.
  std::uint16_t low = 0;
  std::uint16_t high = 0;
  Space space = Space::host;
  /// Whether an earlier run of the launch has lost accesses here that may matter.
  bool is_doubted = false;
  /// Whose shared memory it is.
  Block* owner = nullptr;
  /// A bit for each byte that has been written; null where all count as written.
  std::uint8_t* written = nullptr;
  std::unique_ptr<History> history;
  std::unique_ptr<Surplus> surplus;
  /// Null until it is written.
  Journal::Page* saved = nullptr;

  /// Whether no access may be lost. Mbarriers order most of what their block does in shared memory.
  bool keeps_all() const { return is_doubted || (owner != nullptr && !owner->mbarriers.empty()); }
};

/// Chunks, by names that hold in each run of a launch: their place in memory, or in their block's.
using ChunkNames = std::set<std::uintptr_t>;

inline std::uintptr_t name_of(const Chunk& chunk, std::uintptr_t address) {
  return (chunk.owner != nullptr ? address - chunk.owner->arenas : address) / chunk_bytes;
}

/// The bytes of a buffer, or of a tensor that lies in none.
struct Extent {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  const Allocation* buffer = nullptr;
  /// 0 if it is not a parameter's.
  int parameter = 0;

  bool holds(std::uintptr_t address, std::size_t bytes = 1) const {
    return begin <= address && address <= end && bytes <= end - address;
  }
  std::size_t distance(std::uintptr_t address) const {
    return address < begin ? begin - address : address - std::min(address, end);
  }
};

/// The map of one launch's memory, and its shadow.
class Memory {
 public:
  /// `journal` may be null.
  Memory(const Launch& launch, Journal* journal, const ChunkNames& doubted)
      : launch_(launch), journal_(journal), doubted_(doubted) {}
  ~Memory();

  Chunk& chunk_at(std::uintptr_t address) {
    const std::uintptr_t number = address / chunk_bytes;
    Recent& recent = recent_[slot_of(number)];
    if (recent.number != number) recent = {number, &find_chunk(number)};
    return *recent.chunk;
  }

  /// The same without a search; null where one is needed.
  Chunk* recent_chunk(std::uintptr_t address) const {
    const Recent& recent = recent_[slot_of(address / chunk_bytes)];
    return recent.number == address / chunk_bytes ? recent.chunk : nullptr;
  }

  History& history_of(Chunk& chunk) { return chunk.history != nullptr ? *chunk.history : add_history(chunk); }
  [[gnu::always_inline]] Surplus& surplus_of(Chunk& chunk) {
    return chunk.surplus != nullptr ? *chunk.surplus : add_surplus(chunk);
  }

  /// Comes before a write to the chunk at `base`. Null where nothing is kept of it.
  Journal::Page* save(Chunk& chunk, std::uintptr_t base) {
    if (chunk.saved != nullptr || chunk.owner != nullptr || journal_ == nullptr) return chunk.saved;
    return chunk.saved = &journal_->add(base, chunk.written);
  }

  template <class F>
  void for_each_chunk(F f) const {
    for (const auto& [number, chunk] : chunks_) f(number * chunk_bytes, chunk);
  }

  /// Gives a block fresh shared memory; and all blocks their copy of a parameter that has just been added.
  void prepare(Block& block);
  void prepare_last_parameter() const;
  bool is_shared(std::uintptr_t address, const Block& block) const { return address - block.arenas < arena_bytes(); }
  /// The block of this one's cluster in whose shared memory an address lies; otherwise this one.
  const Block& home_of(std::uintptr_t address, const Block& block) const;
  const Block& any_block() const { return *arenas_.front().second; }
  std::size_t arena_bytes() const { return launch_.most_parameters * hooks::checker::arena_pitch; }
  static void* block_storage(Block& block, const void* key, std::size_t bytes);

  /// The memory that an access at or near this address must stay within. Empty if nothing is known of it.
  Extent extent_near(std::uintptr_t address, const Block& block) const;

  /// Whether the kernel may use these bytes, which lie in no buffer.
  bool may_use(std::uintptr_t address, std::size_t bytes) const;
  /// The parameter that holds this very address as a pointer, or -1.
  int pointer_to(std::uintptr_t address, std::size_t bytes = 1) const;

  /// Where parameter n's offset 0 lies, and its elements, as a block sees them.
  std::uintptr_t data_of(int n, const Block& block) const;
  Extent extent_of(int n, const Block& block) const;

  /// The tensor parameter whose elements reach over an address, or 0. Of several, one that suits the action.
  int parameter_at(std::uintptr_t address, const Block& block, Action action) const;

  /// Whether the byte belongs to an element's value and not to its padding; `unknown` if its type is not known.
  bool is_value_byte(std::uintptr_t address, const Block& block, bool unknown) const;

  Index shadow_bytes() const;
  /// For a launch that is over, to make room for its report.
  void drop_histories();

  /// Room for an element that takes the place of one outside its tensor.
  static void* spare_element(std::size_t bytes);

 private:
  struct Recent {
    std::uintptr_t number = ~std::uintptr_t{0};
    Chunk* chunk = nullptr;
  };

  std::size_t slot_of(std::uintptr_t number) const { return (number ^ number >> 8 ^ number >> 16) % recent_.size(); }
  Chunk& find_chunk(std::uintptr_t number);
  void map_host(Chunk& chunk, std::uintptr_t base) const;
  History& add_history(Chunk& chunk);
  Surplus& add_surplus(Chunk& chunk);
  void demand_headroom();
  Extent host_extent_near(std::uintptr_t address) const;
  bool may_point_to(std::uintptr_t address) const;

  const Launch& launch_;
  Journal* journal_;
  const ChunkNames& doubted_;
  std::array<Recent, 1024> recent_{};
  std::unordered_map<std::uintptr_t, Chunk> chunks_;
  std::vector<std::pair<std::uintptr_t, Block*>> arenas_;
  std::deque<std::array<std::uint8_t, chunk_bytes / 8>> shared_bits_;
  Index histories_ = 0;
  Index surpluses_ = 0;
  Index next_look_ = Index{16} << 20;
};

}  // namespace tegel::check
