#pragma once

#include "tegel/kernel/warp.hpp"
#include "tegel/plan/kit.hpp"

// How a team of a GPU's threads moves runs of a line, and combines what it finds.
namespace TEGEL_NAMESPACE::ops::detail {

/// An aligned run, which may be wider than one access.
template <int Count, class T>
TEGEL_FN Array<T, Count> run_at(const T* from) {
  constexpr int part = tegel::min(Count, run_length(sizeof(T), 1));
  Array<Array<T, part>, Count / part> parts;
  unroll<Count / part>([&](auto i) { parts[i] = load_run<T, part>(from + i * part); });
  return tegel::bit_cast<Array<T, Count>>(parts);
}

/// A run's elements as Ws. Read as words, each bf16 takes one instruction to widen.
template <class W, class T, Index Count>
TEGEL_FN Vec<W, Count> widened(const Array<T, Count>& given) {
  Vec<W, Count> values;
  TEGEL_UNROLL
  for (int e = 0; e < Count; ++e) {
    if constexpr (std::is_same_v<T, bf16> && Count > 1) {
      const std::uint32_t pair = tegel::bit_cast<Array<std::uint32_t, Count / 2>>(given)[e / 2];
      values[e] = tegel::bit_cast<float>(e % 2 == 0 ? pair << 16 : pair & 0xffff0000U);
    } else {
      values[e] = static_cast<W>(given[e]);
    }
  }
  return values;
}

/// Converts so many values, and stores them as an aligned run.
template <int Count, class Out, class Values>
TEGEL_FN void store_as_run(Out* to, const Values& values) {
  Array<Out, Count> results;
  unroll<Count>([&](auto e) { results[e] = static_cast<Out>(values[e]); });
  store_run(to, results);
}

/// The values of a team of so many `lanes`, which are `step` threads apart, combined by a commutative `op`. All get the
/// result. Both are powers of two, and a team is within a warp or has a thread in each; `slots` then needs `step` for
/// each warp.
template <class W, class Op>
TEGEL_FN W across_team(const Thread& given, int step, int lanes, W value, Op op, W* slots) {
  // Blocks have whole warps, which spares each shuffle a test.
  Thread t = given;
  t.local = {given.local.y * given.block_size.x + given.local.x, 0, 0};
  t.block_size = {1024, 1, 1};
  const int span = step * lanes, team = t.lane() & (step - 1);
  TEGEL_UNROLL
  for (int bit = 1; bit < warp_size; bit *= 2) {
    if (bit >= step && bit < span) value = op(value, warp_shuffle_xor(t, value, bit));
  }
  if (lanes == 1 || span <= warp_size) return value;
  if (t.lane() < step) slots[t.warp() * step + team] = value;
  t.barrier();
  value = slots[team];
  for (int warp = 1; warp * warp_size < span; ++warp) value = op(value, slots[warp * step + team]);
  return value;
}

}  // namespace TEGEL_NAMESPACE::ops::detail
