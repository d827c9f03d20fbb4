#include <algorithm>
#include <cstring>

#include "run.hpp"

// A thread's asynchronous copies, from their start until they land.
namespace tegel::check {

void Run::start_copy(Thread& t, const Access& target, const Access& source) {
  access(t, source);
  access(t, target);
  t.copies.push_back({target, source, t.open_group});
}

void Run::check_own_sources(Thread& t, const Access& write) {
  const auto copy = std::ranges::find_if(t.copies, [&](const AsyncCopy& pending) {
    return std::max(write.address, pending.source.address) <
           std::min(write.address + write.bytes, pending.source.address + pending.source.bytes);
  });
  if (copy != t.copies.end()) reporter.hazard(t, write, record_of(t, copy->source, 0));
}

void Run::land_copies(Thread& t, int pending) {
  if (t.copies.empty()) return;
  const auto waiting = std::ranges::find_if(
      t.copies, [&](const AsyncCopy& copy) { return static_cast<int>(t.open_group - copy.group) <= pending; });
  const bool profiled = std::exchange(profiles_, false);
  for (auto copy = t.copies.begin(); copy != waiting; ++copy) {
    auto* const to = reinterpret_cast<char*>(copy->target.address);
    std::memset(to, 0, copy->target.bytes);
    if (copy->source.bytes > 0)
      std::memcpy(to, reinterpret_cast<const void*>(copy->source.address), copy->source.bytes);
    if (pending < 0) continue;
    // The source is in use until now.
    check(t, copy->source, false);
    check(t, {copy->target.address, copy->target.bytes, Action::copied, copy->target.site}, false);
  }
  profiles_ = profiled;
  t.copies.erase(t.copies.begin(), waiting);
}

}  // namespace tegel::check
