#include "heap.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>

#include "host_memory.hpp"

namespace tegel::check {
namespace {

constexpr std::uint32_t poison_word = 0x7fd5a5b3;
/// A multiple of every page size.
constexpr std::size_t least_margin = std::size_t{64} << 10;
/// So wide that a stray pointer hardly reaches another buffer, and so odd that no round distance leads there.
constexpr std::size_t usual_margin = 4099 * least_margin;
constexpr std::size_t gibibyte = std::size_t{1} << 30;

std::size_t rounded(std::size_t bytes) { return (bytes + least_margin - 1) / least_margin * least_margin; }

/// By the end of the room after each.
std::map<std::uintptr_t, Allocation>& allocations() {
  static auto* const all = new std::map<std::uintptr_t, Allocation>;
  return *all;
}

std::size_t mapped_bytes(const Allocation& buffer) { return rounded(buffer.bytes) + 2 * buffer.margin; }
std::uintptr_t end_of(const Allocation& buffer) { return buffer.data - buffer.margin + mapped_bytes(buffer); }
void unmap(std::uintptr_t start, std::size_t bytes) { munmap(reinterpret_cast<void*>(start), bytes); }

/// The address space that all freed buffers may keep.
std::size_t spare_address_space() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  return std::min<std::size_t>(limit.rlim_cur / 32, gibibyte);
}

class Quarantine {
 public:
  /// Lets the oldest go to make room. The newest always stays.
  void add(const Allocation& buffer) {
    const std::size_t most = spare_address_space();
    shrink_to(most - std::min(most, mapped_bytes(buffer)));
    ends_.push_back(end_of(buffer));
    bytes_ += mapped_bytes(buffer);
  }

  void shrink_to(std::size_t bytes) {
    for (; bytes_ > bytes; ends_.pop_front()) {
      const Allocation buffer = allocations().extract(ends_.front()).mapped();
      unmap(buffer.data - buffer.margin, mapped_bytes(buffer));
      bytes_ -= mapped_bytes(buffer);
    }
  }

 private:
  std::deque<std::uintptr_t> ends_;
  std::size_t bytes_ = 0;
};

Quarantine& quarantine() {
  static auto* const freed = new Quarantine;
  return *freed;
}

}  // namespace

void* map_pages(std::size_t bytes) {
  void* const pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  madvise(pages, bytes, MADV_NOHUGEPAGE);
  return pages;
}

void* allocate_buffer(std::size_t bytes, Home home) {
  // Under a limit, or for very many buffers, wide margins would leave no room for the rest.
  const bool is_limited = spare_address_space() < gibibyte || allocations().size() > 32768;
  std::size_t margin = is_limited ? least_margin : std::clamp(rounded(bytes) * 4, usual_margin, gibibyte);
  void* pages = map_pages(rounded(bytes) + 2 * margin);
  if (pages == nullptr) {
    quarantine().shrink_to(0);
    margin = least_margin;
    pages = map_pages(rounded(bytes) + 2 * margin);
  }
  if (pages == nullptr) return nullptr;
  auto* const written = static_cast<std::uint8_t*>(std::calloc(bytes / 256 + 1, 32));
  const Allocation buffer{
      reinterpret_cast<std::uintptr_t>(pages) + margin, bytes, margin, written, site_here(), 0, home};
  if (written == nullptr) {
    munmap(pages, mapped_bytes(buffer));
    return nullptr;
  }
  allocations()[end_of(buffer)] = buffer;
  poison(buffer.data, bytes);
  if (home != Home::cpu) DeviceAddresses::count(buffer.data, bytes, 1);
  return reinterpret_cast<void*>(buffer.data);
}

void free_buffer(void* data) {
  Allocation buffer = allocations().extract(allocations().upper_bound(reinterpret_cast<std::uintptr_t>(data))).mapped();
  if (buffer.home != Home::cpu) DeviceAddresses::count(buffer.data, buffer.bytes, -1);
  std::free(buffer.written);
  buffer.written = nullptr;
  buffer.freed = site_here();
  madvise(data, rounded(buffer.bytes), MADV_DONTNEED);
  if (const std::size_t surplus = buffer.margin - least_margin; surplus > 0) {
    unmap(buffer.data - buffer.margin, surplus);
    unmap(end_of(buffer) - surplus, surplus);
    buffer.margin = least_margin;
  }
  quarantine().add(buffer);
  allocations()[end_of(buffer)] = buffer;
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
