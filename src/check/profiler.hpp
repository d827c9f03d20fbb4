#pragma once

#include <set>

#include "reporter.hpp"

namespace tegel::check {

/// What a GPU pays for one request of a warp: `bytes` for each lane that has an offset.
LineProfile::Request price_request(bool is_shared, Action action, int bytes, const std::array<Index, 32>& offsets);

/// Puts the lanes' accesses back together into requests: the nth time that lanes pass a site since their warp last came
/// to rest, they are taken to pass it together.
class Profiler {
 public:
  Profiler(const Launch& launch, const Memory& memory) : launch_(launch), memory_(memory) {}

  void add(Thread& t, const Access& access) const;

  /// The texts are literals.
  void note(Site site, const char* call, const char* instructions, const char* reason) {
    notes_.insert({site, call, instructions, reason});
  }

  /// For a warp whose lanes all wait or have ended.
  void flush(Block& block, int warp);

  void finish(const Reporter& reporter, Ledger& ledger) const;

 private:
  void price(const Block& block, const Access& first, const std::array<Index, 32>& addresses);

  const Launch& launch_;
  const Memory& memory_;
  /// By site, action, parameter, whether the memory is shared, and for no parameter where its buffer was allocated.
  std::map<std::tuple<Site, Action, int, bool, Site>, LineProfile> sums_;
  std::set<std::tuple<Site, std::string_view, std::string_view, std::string_view>> notes_;
};

}  // namespace tegel::check
