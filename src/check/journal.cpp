#include "journal.hpp"

#include <algorithm>
#include <cstring>

namespace tegel::check {
namespace {

bool has_changed(const Journal::Page& page, std::size_t byte) { return (page.changed[byte / 8] >> byte % 8 & 1) != 0; }

}  // namespace

Journal::Page& Journal::add(std::uintptr_t base, std::uint8_t* written) {
  Page& page = pages_[base];
  std::memcpy(page.bytes.data(), reinterpret_cast<const void*>(base), chunk_bytes);
  page.written = written;
  if (written != nullptr) std::copy_n(written, page.other_written.size(), page.other_written.begin());
  return page;
}

void Journal::exchange() {
  for (auto& [base, page] : pages_) {
    // In host memory, the chunk's other bytes may be anybody's.
    for (std::size_t byte = 0; byte < chunk_bytes; ++byte) {
      if (has_changed(page, byte)) std::swap(page.bytes[byte], reinterpret_cast<unsigned char*>(base)[byte]);
    }
    if (page.written != nullptr) std::swap_ranges(page.other_written.begin(), page.other_written.end(), page.written);
  }
}

bool Journal::has_same_results(const Journal& other) const {
  return pages_.size() == other.pages_.size() && std::ranges::all_of(pages_, [&](const auto& entry) {
           const auto found = other.pages_.find(entry.first);
           const Page& page = entry.second;
           if (found == other.pages_.end() || found->second.changed != page.changed) return false;
           for (std::size_t byte = 0; byte < chunk_bytes; ++byte) {
             if (has_changed(page, byte) && page.bytes[byte] != found->second.bytes[byte]) return false;
           }
           return true;
         });
}

}  // namespace tegel::check
