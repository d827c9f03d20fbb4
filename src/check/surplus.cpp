#include "surplus.hpp"

#include <algorithm>
#include <tuple>

namespace tegel::check {

void Spill::add(const Record& record) {
  if (records.size() == records.capacity() && records.size() >= 64) {
    // Of one thread's like accesses, the latest stands for all.
    const auto kind = [](const Record& one) {
      return std::tuple<std::uint32_t, unsigned, Action, unsigned>(one.block, one.thread, one.action, one.bytes);
    };
    std::ranges::sort(records, std::greater{}, [&](const Record& one) { return std::pair(kind(one), +one.time); });
    const auto are_alike = [&](const Record& a, const Record& b) { return kind(a) == kind(b); };
    records.erase(std::unique(records.begin(), records.end(), are_alike), records.end());
    records.reserve(2 * records.size());
  }
  records.push_back(record);
  actions |= bit(record.action);
  witness = {};
}

void Spill::drop(unsigned kinds, unsigned bytes) {
  actions = 0;
  for (Record& record : records) {
    if ((kinds & bit(record.action)) != 0) record.bytes &= ~bytes;
    if (record.bytes != 0) actions |= bit(record.action);
  }
  std::erase_if(records, [](const Record& record) { return record.bytes == 0; });
}

void Surplus::spill(std::uintptr_t word, const Record& record) {
  if (spills_ == nullptr) spills_ = std::make_unique<std::array<Spill, chunk_words>>();
  spill_of(word)->add(record);
}

void Surplus::clear() {
  block_ = no_block;
  lost_ = evicted_ = lost_time_ = 0;
  if (spills_ == nullptr) return;
  for (Spill& spill : *spills_) spill.drop(~0U, 0xf);
}

}  // namespace tegel::check
