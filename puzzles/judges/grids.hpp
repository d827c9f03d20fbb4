// The judges of the puzzles on how blocks share a GPU.
#pragma once

#include "trial.hpp"

namespace course {

/// The program's status where the output is right, but misses a goal that the profile does not count.
inline constexpr int missed_goal = 11;

int digit_counts(auto solve) {
  return cases({12, 1001}, [&](Index n) {
    const auto in = line("in", n, Digits{});
    const auto count = [&](Index digit) {
      return sum_over(n, [&](Index i) { return in(i) == static_cast<float>(digit) ? 1.0F : 0.0F; });
    };
    return trial(solve, line("expected", 10, count), in);
  });
}

int chained_scan(auto solve) {
  return line_cases(solve, {40, 1501}, [](const auto& in, Index i) { return sum_over(i + 1, in); });
}

struct BlockNeeds {
  Index threads;
  Index shared_bytes;
};

int occupancy(auto solve) {
  BlockNeeds needs{};
  const auto reversed = [](const auto& in, Index i) {
    const Index first = i / 1024 * 1024;
    return in(tegel::min(first + 1024, in.cols) - 1 - (i - first));
  };
  const auto noting = [&](tegel::Queue& q, const auto& in, const auto& out) { needs = solve(q, in, out); };
  if (const int status = line_cases(noting, {9, 2500}, reversed); status != 0) return status;
  const Index warps = tegel::ceil_div(needs.threads, 32);
  const Index by_memory = Index{228} * 1024 / (needs.shared_bytes + 1024);
  const Index blocks = tegel::min(tegel::min(64 / warps, by_memory), 32);
  tegel::print("Shared memory has room for", by_memory, "blocks, and the places for warps for", 64 / warps, "blocks.");
  tegel::print("So", blocks, "blocks fill", blocks * warps, "of 64 places.");
  return blocks * warps == 64 ? 0 : missed_goal;
}

}  // namespace course
