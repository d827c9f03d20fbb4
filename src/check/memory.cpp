#include "memory.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "headroom.hpp"
#include "host_memory.hpp"
#include "run.hpp"

namespace tegel::check {
namespace {

using hooks::checker::arena_pitch;
using hooks::checker::Wanted;

/// How far from a tensor in host memory an access is taken for one that missed it.
constexpr std::size_t host_margin = 1024;
/// The first arena is no parameter's, and so holds the collectives' storage, and after that the warps' exchanges.
constexpr std::size_t storage_bytes = arena_pitch / 4;
constexpr std::size_t unwatched_bytes = storage_bytes + sizeof(hooks::WarpExchange) * 2 * 32;
static_assert(unwatched_bytes < arena_pitch / 2);
constexpr std::size_t spare_bytes = std::size_t{1} << 24;

std::uintptr_t spare_room() {
  static const auto room = reinterpret_cast<std::uintptr_t>(map_pages(spare_bytes));
  return room;
}

bool is_mapped(std::uintptr_t address) {
  const auto page = static_cast<std::uintptr_t>(getpagesize());
  return msync(reinterpret_cast<void*>(address / page * page), 1, MS_ASYNC) == 0;
}

/// Whether some word of an argument, read as a pointer, `fits`.
template <class Test>
bool has_word(const Parameter& parameter, Test fits) {
  for (std::size_t at = 0; at + sizeof(std::uintptr_t) <= parameter.object_bytes; at += 8) {
    std::uintptr_t word = 0;
    std::memcpy(&word, static_cast<const char*>(parameter.object) + at, sizeof word);
    if (fits(word)) return true;
  }
  return false;
}

Extent extent_at(const Parameter& tensor, std::uintptr_t data, int n) {
  return {data + tensor.min_offset * tensor.element_bytes, data + (tensor.max_offset + 1) * tensor.element_bytes,
          nullptr, n};
}

void clip(Chunk& chunk, std::uintptr_t base, const Extent& extent) {
  chunk.low = std::clamp(extent.begin, base, base + chunk_bytes) - base;
  chunk.high = std::clamp(extent.end, base, base + chunk_bytes) - base;
}

}  // namespace

Memory::~Memory() {
  for (const auto& [start, block] : arenas_) munmap(reinterpret_cast<void*>(start), arena_bytes());
}

void Memory::prepare(Block& block) {
  if (block.arenas == 0) {
    block.arenas = reinterpret_cast<std::uintptr_t>(map_pages(arena_bytes()));
    if (block.arenas == 0) Run::current->scheduler.out_of_memory();
    arenas_.emplace_back(block.arenas, &block);
    auto* next = reinterpret_cast<hooks::WarpExchange*>(block.arenas + storage_bytes);
    for (Warp& warp : block.warps) warp.sides = std::exchange(next, next + 2);
  }
  for (Chunk* chunk : block.shared_chunks) {
    std::memset(chunk->written, 0, chunk_bytes / 8);
    if (chunk->history != nullptr) std::ranges::fill(chunk->history->counts, 0);
    if (chunk->surplus != nullptr) chunk->surplus->clear();
  }
  block.released.clear();
  block.visits.clear();
  block.mbarriers.clear();
  for (int n = 1; n < std::ssize(launch_.parameters); ++n) {
    const Extent extent = extent_of(n, block);
    if (launch_.parameters[n].is_shared) poison(extent.begin, extent.end - extent.begin);
  }
}

void Memory::prepare_last_parameter() const {
  for (const auto& [start, block] : arenas_) {
    const Extent extent = extent_of(static_cast<int>(launch_.parameters.size()) - 1, *block);
    poison(extent.begin, extent.end - extent.begin);
  }
}

const Block& Memory::home_of(std::uintptr_t address, const Block& block) const {
  for (const Block& other : block.cluster->blocks) {
    if (is_shared(address, other)) return other;
  }
  return block;
}

void* Memory::block_storage(Block& block, const void* key, std::size_t bytes) {
  std::size_t offset = 0;
  for (const auto& [known, size] : block.storage) {
    if (known == key) return reinterpret_cast<void*>(block.arenas + offset);
    offset += size;
  }
  if (offset + bytes > storage_bytes) detail::refuse<LimitError>("the block's collectives exceed its shared memory");
  block.storage.emplace_back(key, round_up(bytes, chunk_bytes));
  return reinterpret_cast<void*>(block.arenas + offset);
}

void* Memory::spare_element(std::size_t bytes) {
  // A vector access may go on from the element.
  return std::memset(reinterpret_cast<void*>(spare_room() + spare_bytes / 2), 0, bytes + chunk_bytes);
}

std::uintptr_t Memory::data_of(int n, const Block& block) const {
  const Parameter& tensor = launch_.parameters[n];
  return tensor.is_shared ? block.arenas + n * arena_pitch + tensor.data : tensor.data;
}

Extent Memory::extent_of(int n, const Block& block) const {
  return extent_at(launch_.parameters[n], data_of(n, block), n);
}

int Memory::parameter_at(std::uintptr_t address, const Block& block, Action action) const {
  const Block& home = home_of(address, block);
  int found = 0;
  for (int n = 1; n < std::ssize(launch_.parameters); ++n) {
    if (!extent_of(n, home).holds(address)) continue;
    if (launch_.parameters[n].is_const != writes(action)) return n;
    if (found == 0) found = n;
  }
  return found;
}

bool Memory::is_value_byte(std::uintptr_t address, const Block& block, bool unknown) const {
  const int n = parameter_at(address, block, Action::read);
  const std::vector<unsigned char>& bytes = launch_.parameters[n].value_bytes;
  return n == 0 || bytes.empty() ? unknown
                                 : bytes[(address - extent_of(n, home_of(address, block)).begin) % bytes.size()] != 0;
}

/// Whether an argument other than a tensor holds what looks like a pointer to memory that reaches this far.
bool Memory::may_point_to(std::uintptr_t address) const {
  const auto reaches = [&](std::uintptr_t word) { return address - word + (1U << 20) < 1U << 30; };
  return std::ranges::any_of(launch_.parameters,
                             [&](const Parameter& other) { return !other.is_tensor() && has_word(other, reaches); });
}

int Memory::pointer_to(std::uintptr_t address, std::size_t bytes) const {
  for (int n = 0; n < std::ssize(launch_.parameters); ++n) {
    if (has_word(launch_.parameters[n], [&](std::uintptr_t word) { return word - address < bytes; })) return n;
  }
  return -1;
}

bool Memory::may_use(std::uintptr_t address, std::size_t bytes) const {
  if (launch_.device == Wanted::cpu) return true;
  if (launch_.device == Wanted::any) {
    if (host_extent_near(address).holds(address, bytes) || is_viewed(address, bytes)) return true;
  }
  const DeviceVariable* const variable = variable_at(address);
  if (variable != nullptr && variable->is_managed && bytes <= variable->address + variable->bytes - address)
    return true;
  // nvcc gives the device its own copy of what a kernel names, but not of what an argument points to.
  const Segment segment = segment_of(address);
  return (segment == Segment::constants || (segment == Segment::variables && launch_.cuda != nullptr)) &&
         pointer_to(address, bytes) < 0;
}

Extent Memory::host_extent_near(std::uintptr_t address) const {
  Extent best;
  for (int n = 1; n < std::ssize(launch_.parameters); ++n) {
    const Parameter& tensor = launch_.parameters[n];
    if (!tensor.is_tensor() || tensor.is_shared) continue;
    const Extent extent = extent_at(tensor, tensor.data, n);
    if (extent.holds(address) ? !best.holds(address) || extent.end > best.end
                              : extent.distance(address) < best.distance(address)) {
      best = extent;
    }
  }
  return best;
}

Extent Memory::extent_near(std::uintptr_t address, const Block& block) const {
  if (const Block& home = home_of(address, block); is_shared(address, home)) {
    const auto n = static_cast<int>((address - home.arenas + arena_pitch / 2) / arena_pitch);
    return n < std::ssize(launch_.parameters) && launch_.parameters[n].is_shared ? extent_of(n, home) : Extent{};
  }
  if (const Allocation* buffer = allocation_at(address)) {
    return {buffer->data, buffer->data + buffer->bytes, buffer, 0};
  }
  const Extent near = host_extent_near(address);
  const bool is_meant = near.holds(address) || (near.distance(address) < host_margin && !may_point_to(address));
  return is_meant ? near : Extent{};
}

void Memory::map_host(Chunk& chunk, std::uintptr_t base) const {
  const Extent near = host_extent_near(base);
  if (!is_mapped(base)) {
    chunk.space = Space::unmapped;
    return;
  }
  const bool is_inside = near.holds(base, chunk_bytes);
  // Constants and tables lie right beside a static array.
  if (!is_inside && segment_of(base) != Segment::none) chunk.space = Space::image;
  const bool is_far = chunk.space == Space::image || near.distance(base) > host_margin + chunk_bytes;
  if ((is_inside || is_far) && may_use(base, chunk_bytes)) chunk.high = chunk_bytes;
}

Chunk& Memory::find_chunk(std::uintptr_t number) {
  const auto [entry, is_new] = chunks_.try_emplace(number);
  Chunk& chunk = entry->second;
  if (!is_new) return chunk;
  demand_headroom();
  const std::uintptr_t base = number * chunk_bytes;
  Block* block = nullptr;
  for (const auto& [start, owner] : arenas_) block = is_shared(base, *owner) ? owner : block;
  if (base - spare_room() < spare_bytes || (block != nullptr && base - block->arenas < unwatched_bytes) ||
      (launch_.cuda != nullptr && launch_.cuda->is_built_in(base))) {
    chunk.space = Space::unwatched;
    chunk.high = chunk_bytes;
  } else if (block != nullptr) {
    chunk.space = Space::shared;
    chunk.owner = block;
    chunk.written = shared_bits_.emplace_back().data();
    clip(chunk, base, extent_near(base, *block));
    block->shared_chunks.push_back(&chunk);
  } else if (const Allocation* buffer = allocation_at(base)) {
    chunk.space = Space::buffer;
    if (buffer->written != nullptr && base - buffer->data < buffer->bytes) {
      clip(chunk, base, {buffer->data, buffer->data + buffer->bytes});
      chunk.written = buffer->written + (base - buffer->data) / 8;
    }
  } else {
    map_host(chunk, base);
  }
  chunk.is_doubted = doubted_.contains(name_of(chunk, base));
  return chunk;
}

History& Memory::add_history(Chunk& chunk) {
  ++histories_;
  chunk.history = std::make_unique_for_overwrite<History>();
  std::ranges::fill(chunk.history->counts, 0);
  return *chunk.history;
}

[[gnu::noinline]] Surplus& Memory::add_surplus(Chunk& chunk) {
  ++surpluses_;
  return *(chunk.surplus = std::make_unique<Surplus>());
}

void Memory::demand_headroom() {
  if (shadow_bytes() < next_look_) return;
  // Looks come closer together as the end nears, which leaves room for what locks and other processes take meanwhile.
  const Index headroom = memory_headroom();
  if (headroom < Index{64} << 20) Run::current->scheduler.out_of_memory();
  next_look_ = shadow_bytes() + std::min(headroom / 8, Index{256} << 20);
}

void Memory::drop_histories() {
  for (auto& [number, chunk] : chunks_) chunk.history.reset(), chunk.surplus.reset();
  malloc_trim(0);
}

Index Memory::shadow_bytes() const {
  // Each allocation has a word of the allocator's, and each chunk a key, a link, a bucket and its written bits.
  constexpr Index per_chunk = sizeof(Chunk) + 4 * sizeof(void*) + chunk_bytes / 8;
  return histories_ * Index{sizeof(History) + 2 * sizeof(void*)} + surpluses_ * Index{sizeof(Surplus)} +
         std::ssize(chunks_) * per_chunk;
}

}  // namespace tegel::check
