#include <algorithm>

#include "scheduler.hpp"

// Collectives that do not wait. The threads' calls are paired by their sites, and by how often each has been there.
namespace tegel::check {

void Scheduler::join_collective(Thread& t, Site site, const char* name, int thread, int threads,
                                std::uint64_t arguments) {
  if (threads == 1) return;
  auto calls = std::ranges::find(t.collectives, site, &std::pair<Site, std::uint32_t>::first);
  if (calls == t.collectives.end()) calls = t.collectives.emplace(calls, site, 0);
  const auto open = t.block->collectives.try_emplace({site, calls->second++, t.number - thread}).first;
  OpenCollective& call = open->second;
  if (call.callers.empty()) call = {name, &t, arguments, threads, {}};
  if (call.arguments != arguments) reporter_.other_arguments(t, site, call);
  call.callers.push_back(t.number);
  if (std::ssize(call.callers) == threads) t.block->collectives.erase(open);
}

void Scheduler::check_collectives(Block& block) {
  const auto open = std::exchange(block.collectives, {});
  const auto is_stopped = [](const Thread& t) { return t.state == Thread::State::stopped; };
  if (open.empty() || std::ranges::any_of(block.threads, is_stopped)) return;
  Site last = 0;
  for (const auto& [key, call] : open) {
    const auto [site, number, first] = key;
    if (std::exchange(last, site) == site) continue;
    std::vector<int> missing;
    for (int i = first; i < first + call.expected; ++i) missing.push_back(i);
    for (const auto& [other_key, other] : open) {
      if (other_key != std::tuple(std::get<0>(other_key), number, first)) continue;
      if (!is_same_place(site, std::get<0>(other_key))) continue;
      for (const int caller : other.callers) std::erase(missing, caller);
    }
    if (!missing.empty()) reporter_.skipped_collective(site, call, missing);
  }
}

}  // namespace tegel::check
