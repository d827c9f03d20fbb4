#include "heap.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

namespace tegel::check {
namespace {

constexpr std::uint32_t poison_word = 0x7fd5a5b3;
/// A multiple of every page size.
constexpr std::size_t least_margin = std::size_t{64} << 10;

std::size_t rounded(std::size_t bytes) { return (bytes + least_margin - 1) / least_margin * least_margin; }

/// By the end of the room after each.
std::map<std::uintptr_t, Allocation>& allocations() {
  static auto* const all = new std::map<std::uintptr_t, Allocation>;
  return *all;
}

}  // namespace

void* map_pages(std::size_t bytes) {
  void* const pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  madvise(pages, bytes, MADV_NOHUGEPAGE);
  return pages;
}

void* allocate_buffer(std::size_t bytes) {
  const std::size_t margin = std::min(rounded(bytes) * 4, std::size_t{1} << 30);
  const auto start = reinterpret_cast<std::uintptr_t>(map_pages(rounded(bytes) + 2 * margin));
  if (start == 0) return nullptr;
  auto* const written = static_cast<std::uint8_t*>(std::calloc(bytes / 256 + 1, 32));
  if (written == nullptr) return nullptr;
  allocations()[start + rounded(bytes) + 2 * margin] = {start + margin, bytes, margin, written, site_here(), 0};
  poison(start + margin, bytes);
  return reinterpret_cast<void*>(start + margin);
}

void free_buffer(void* data) {
  Allocation& buffer = allocations().upper_bound(reinterpret_cast<std::uintptr_t>(data))->second;
  std::free(buffer.written);
  buffer.written = nullptr;
  buffer.freed = site_here();
  madvise(data, rounded(buffer.bytes), MADV_DONTNEED);
}

const Allocation* allocation_at(std::uintptr_t address) {
  const auto found = allocations().upper_bound(address);
  return found != allocations().end() && address >= found->second.data - found->second.margin ? &found->second
                                                                                              : nullptr;
}

void mark_written(const Allocation& buffer, std::uintptr_t address, std::size_t bytes) {
  std::size_t first = address - buffer.data;
  std::size_t end = first + bytes;
  for (; first < end && first % 8 != 0; ++first) buffer.written[first / 8] |= 1U << first % 8;
  for (; first < end && end % 8 != 0; --end) buffer.written[(end - 1) / 8] |= 1U << (end - 1) % 8;
  std::memset(buffer.written + first / 8, 0xff, (end - first) / 8);
}

void poison(std::uintptr_t address, std::size_t bytes) {
  std::fill_n(reinterpret_cast<std::uint32_t*>(address), (bytes + 3) / 4, poison_word);
}

bool is_poisoned(std::uintptr_t address) {
  return *reinterpret_cast<const unsigned char*>(address) ==
         reinterpret_cast<const unsigned char*>(&poison_word)[address % 4];
}

}  // namespace tegel::check
