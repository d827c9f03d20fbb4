#pragma once

#include "tegel/ops/attention/hopper_gradient_kernels.hpp"
#include "tegel/ops/matmul/aligned_operand.hpp"

// The launches of Hopper's gradient of attention. All tensors have four axes here.
namespace TEGEL_NAMESPACE::ops::detail {

inline bool suits_warpgroup_gradient(const AnyLayout& query, const AnyLayout& key, const AnyLayout& value) {
  const auto is_modest = [](const AnyLayout& t) {
    return t.size() > 0 && t.size() / t.extent(3) <= 1 << 28 && t.extent(3) <= 128;
  };
  return is_modest(query) && is_modest(key) && is_modest(value);
}

/// How many blocks share the query heads of a group, where too few `items` would leave multiprocessors idle. In units
/// of a step, of which an item has so many for each head, its ends take about four, and so does the sum of the splits.
inline Index quickest_splits(Index units, Index items, Index group, Index steps) {
  const auto time = [&](Index splits) {
    return ceil_div(items * splits, units) * (group / splits * steps + 4) +
           (splits > 1 ? 4 + 4 * items * splits / units : 0);
  };
  Index best = 1;
  for (Index splits = 2; splits <= min(group, units); ++splits) {
    if (group % splits == 0 && time(splits) < time(best)) best = splits;
  }
  return best;
}

/// A query sees the keys whose position less its own is from `least` to `most`.
inline void add_warpgroup_gradient(Plan& plan, const AnyOperand& query, const AnyOperand& key, const AnyOperand& value,
                                   const AnyOperand& grad_out, const AttentionGradientWork& work, float scale,
                                   Index least, Index most) {
  const auto narrow = [](Index count) { return static_cast<int>(count); };
  const auto for_tma = [&](const AnyOperand& t) {
    const bool repeats = (t.stride(0) == 0 && t.extent(0) > 1) || (t.stride(1) == 0 && t.extent(1) > 1);
    if (!repeats) return TmaOperand{aligned(plan, t, true)};
    const AnyOperand whole = scratch_like(plan, t);
    add_copy(plan, t, whole);
    return TmaOperand{aligned(plan, whole, true)};
  };
  const Index batches = query.extent(0), heads = query.extent(1), queries = query.extent(2), keys = key.extent(2);
  const int head = max(query.extent(3), value.extent(3)) <= 64 ? 64 : 128;
  const int step = gradient_queries(head);
  const int parts = head / QuerySums::features;
  const Index padded = round_up(queries, step);
  const auto floats = [&](const Dims& shape) {
    return scratch_like(plan, AnyOperand(AnyLayout(shape), nullptr, Dtype::f32));
  };
  const AnyOperand lines = floats(Dims(batches, heads, 2, padded));
  const AnyOperand all =
      floats(Dims(batches, heads * parts, padded * QuerySums::features / QuerySums::line, QuerySums::line));
  const QuerySums sums{static_cast<float*>(all.data), padded};
  const TmaOperand in[] = {for_tma(query), for_tma(grad_out), for_tma(key), for_tma(value)};
  plan.launch(start_gradient(query.dtype, head),
              Grid{.blocks = {ceil_div(padded, starting_rows(head)), heads, batches}}, work,
              in[1].tensor.last_axes<4>(), lines.data, sums);

  const Index tiles = ceil_div(keys, gradient_keys);
  const Index group = heads / key.extent(1);
  const bool is_uneven = most < keys - 1;
  const Index items = batches * key.extent(1) * (is_uneven ? ceil_div(tiles, 2) : tiles);
  const Index splits = quickest_splits(plan.machine.compute_units, items, group, padded / step);
  const auto split = [&](const Untyped<4>& whole) {
    if (splits == 1) return whole;
    const Dims shape(batches, key.extent(1) * splits, keys, whole.shape[3]);
    return scratch_like(plan, AnyOperand(AnyLayout(shape), nullptr, key.dtype)).last_axes<4>();
  };
  const Index key_heads = batches * key.extent(1) * splits;
  const bool paired = is_uneven && key_heads * tiles > plan.machine.compute_units;
  const WarpgroupGradientWork main{narrow(batches),
                                   narrow(queries),
                                   narrow(keys),
                                   Divisor(key.extent(1) * splits),
                                   Divisor(splits),
                                   narrow(group / splits),
                                   narrow(max(least, -padded)),
                                   narrow(min(most, keys)),
                                   paired,
                                   scale,
                                   split(work.grad_key),
                                   split(work.grad_value)};
  plan.launch(warpgroup_gradient(query.dtype, head),
              persistent_grid(plan.machine, key_heads * (paired ? ceil_div(tiles, 2) : tiles)), main, in[0], in[1],
              in[2], in[3], TmaOperand{lines}, TmaOperand{all});
  plan.launch(finish_gradient(query.dtype),
              Grid::over(batches * heads, ceil_div(queries, FinishGradient<bf16>::rows), query.extent(3)), sums, parts,
              scale, Divisor(heads), work.grad_query);
  if (splits == 1) return;
  for (const auto& [some, whole] :
       {std::pair(main.grad_key, work.grad_key), std::pair(main.grad_value, work.grad_value)}) {
    plan.launch(sum_heads(key.dtype), Grid::over(batches * key.extent(1), keys, whole.shape[3]), some, narrow(splits),
                Divisor(key.extent(1)), whole);
  }
}

}  // namespace TEGEL_NAMESPACE::ops::detail
