#include "profiler.hpp"

#include <algorithm>
#include <bit>

namespace tegel::check {
namespace {

using Offsets = std::array<Index, warp_size>;

constexpr int widest = 16;
constexpr int banks = 32;
constexpr int sector_bytes = 32;

/// The distinct units of `unit` bytes that some lanes touch.
std::vector<Index> units_of(const Offsets& offsets, int first, int lanes, int bytes, int unit) {
  std::vector<Index> units;
  for (int lane = first; lane < first + lanes; ++lane) {
    if (offsets[lane] < 0) continue;
    for (Index i = offsets[lane] / unit; i <= (offsets[lane] + bytes - 1) / unit; ++i) units.push_back(i);
  }
  std::ranges::sort(units);
  units.erase(std::unique(units.begin(), units.end()), units.end());
  return units;
}

/// Whether no lane wants anything but what the lane `distance` away wants.
bool pairs_agree(const Offsets& offsets, int distance) {
  for (int lane = 0; lane < warp_size; ++lane) {
    const Index other = offsets[lane ^ distance];
    if (offsets[lane] >= 0 && other >= 0 && offsets[lane] != other) return false;
  }
  return true;
}

}  // namespace

LineProfile::Request price_request(bool is_shared, Action action, int bytes, const Offsets& offsets) {
  LineProfile::Request request{bytes, 0, 0, warp_size, 1, offsets};
  if (!is_shared) {
    request.cost = static_cast<int>(units_of(offsets, 0, warp_size, bytes, sector_bytes).size());
    request.ideal = static_cast<int>(ceil_div(units_of(offsets, 0, warp_size, 1, 1).size() * bytes, sector_bytes));
    request.ideal = std::min(request.ideal, request.cost);
    return request;
  }
  // A phase moves 128 bytes. Lanes that load in pairs share their half of it.
  if (bytes > 4) {
    const bool paired = !writes(action) && (pairs_agree(offsets, 1) || pairs_agree(offsets, 2));
    request.phase_lanes = banks * 4 / bytes * (paired ? 2 : 1);
  }
  for (int first = 0; first < warp_size; first += request.phase_lanes) {
    int wanted[banks] = {};
    for (const Index word : units_of(offsets, first, request.phase_lanes, bytes, 4)) ++wanted[word % banks];
    const int ways = *std::ranges::max_element(wanted);
    request.cost += ways;
    request.ideal += ways > 0 ? 1 : 0;
    request.ways = std::max(request.ways, ways);
  }
  return request;
}

void Profiler::add(Thread& t, const Access& access) const {
  if (&memory_.home_of(access.address, *t.block) != t.block) return;
  const Parameter& tensor = launch_.parameters[memory_.parameter_at(access.address, *t.block, access.action)];
  const std::size_t unit = std::min<std::size_t>(tensor.element_alignment, widest);
  // The CPU makes some updates of a load and a compare-exchange.
  if (access.action == Action::atomic_write && !t.trail.empty() && t.trail.back().action == Action::atomic_read &&
      t.trail.back().address == access.address) {
    t.trail.pop_back();
  }
  // A GPU moves the lanes of a vector together, where the CPU's code takes them one by one.
  for (std::size_t back = 1; access.address % unit != 0 && back <= std::min<std::size_t>(t.trail.size(), 4); ++back) {
    Access& earlier = t.trail[t.trail.size() - back];
    if (earlier.action == access.action && earlier.address + earlier.bytes == access.address &&
        earlier.address % unit == 0 && earlier.bytes + access.bytes <= unit) {
      earlier.bytes += access.bytes;
      return;
    }
  }
  // It also moves a 3-vector with its padding, which the CPU's code may leave out.
  const bool is_padded =
      4 * static_cast<Index>(access.bytes) == 3 * tensor.element_alignment && access.address % unit == 0;
  const std::size_t bytes = is_padded ? tensor.element_alignment : access.bytes;
  const bool is_element = static_cast<Index>(bytes) == tensor.element_bytes;
  const std::size_t bits = bytes | access.address | (is_element ? unit : widest);
  const std::size_t piece = bits & (0 - bits);
  for (std::size_t at = 0; at < bytes; at += piece) {
    t.trail.push_back({access.address + at, piece, access.action, access.site});
  }
}

void Profiler::flush(Block& block, int warp) {
  struct Request {
    Access first;
    Offsets addresses;
  };
  struct Passes {
    std::vector<Request> requests;
    int lane = -1;
    std::size_t next = 0;
  };
  std::map<std::pair<Site, std::size_t>, Passes> by_site;
  for (int lane = 0; lane < warp_size && warp * warp_size + lane < std::ssize(block.threads); ++lane) {
    std::vector<Access>& trail = block.threads[warp * warp_size + lane].trail;
    for (const Access& access : trail) {
      Passes& passes = by_site[{access.site, access.bytes * 2 + (memory_.is_shared(access.address, block) ? 1 : 0)}];
      if (std::exchange(passes.lane, lane) != lane) passes.next = 0;
      if (passes.next == passes.requests.size()) passes.requests.emplace_back(Request{access, {}}).addresses.fill(-1);
      passes.requests[passes.next++].addresses[lane] = static_cast<Index>(access.address);
    }
    trail = {};
  }
  for (const auto& [site, passes] : by_site) {
    for (const Request& request : passes.requests) price(block, request.first, request.addresses);
  }
}

void Profiler::price(const Block& block, const Access& first, const Offsets& addresses) {
  const bool is_shared = memory_.is_shared(first.address, block);
  const int n = memory_.parameter_at(first.address, block, first.action);
  Index origin = INT64_MAX;
  for (const Index address : addresses) origin = address >= 0 ? std::min(origin, address) : origin;
  if (n != 0) origin = std::min(origin, static_cast<Index>(memory_.extent_of(n, block).begin));
  Offsets offsets = addresses;
  for (Index& offset : offsets) offset -= offset >= 0 ? origin / 128 * 128 : 0;

  const auto request = price_request(is_shared, first.action, static_cast<int>(std::bit_ceil(first.bytes)), offsets);
  const Allocation* const buffer = n == 0 && !is_shared ? allocation_at(first.address) : nullptr;
  LineProfile& sum = sums_[{first.site, first.action, n, is_shared, buffer != nullptr ? buffer->allocated : Site{}}];
  if (sum.requests == 0) sum.tensor = buffer != nullptr ? buffer_text(*buffer) : "(a pointer)";
  if (sum.requests++ == 0 || request.cost - request.ideal > sum.worst.cost - sum.worst.ideal) sum.worst = request;
  sum.cost += request.cost;
  sum.ideal += request.ideal;
}

void Profiler::finish(const Reporter& reporter, Ledger& ledger) const {
  for (auto [key, line] : sums_) {
    const auto [site, action, n, is_shared, allocated] = key;
    line.file = reporter.line_of(site).file;
    line.line = reporter.line_of(site).line;
    if (n != 0) line.tensor = reporter.name_of(n, site);
    line.is_shared = is_shared;
    line.operation = is_atomic(action) ? "atomic" : (writes(action) ? "store" : "load");
    ledger.add(line);
  }
  for (const auto& [site, call, instructions, reason] : notes_) {
    ledger.add(LineInstructions{reporter.line_of(site).file, reporter.line_of(site).line, std::string(call),
                                std::string(instructions), std::string(reason)});
  }
}

}  // namespace tegel::check
