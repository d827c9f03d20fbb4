#pragma once

#include "tegel/ops/attention/hopper_gradient_kernels.hpp"
#include "tegel/ops/matmul/aligned_operand.hpp"

// The three launches of Hopper's gradient of attention. All tensors have four axes here.
namespace TEGEL_NAMESPACE::ops::detail {

inline bool suits_warpgroup_gradient(const AnyLayout& query, const AnyLayout& key, const AnyLayout& value) {
  const auto is_modest = [](const AnyLayout& t) {
    return t.size() > 0 && t.size() / t.extent(3) <= 1 << 28 && t.extent(3) <= 128;
  };
  return is_modest(query) && is_modest(key) && is_modest(value);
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
  const Index key_heads = batches * key.extent(1);
  const bool paired = most < keys - 1 && key_heads * tiles > plan.machine.compute_units;
  const WarpgroupGradientWork main{narrow(batches),
                                   narrow(queries),
                                   narrow(keys),
                                   Divisor(key.extent(1)),
                                   narrow(heads / key.extent(1)),
                                   narrow(max(least, -padded)),
                                   narrow(min(most, keys)),
                                   paired,
                                   scale,
                                   work.grad_key,
                                   work.grad_value};
  plan.launch(warpgroup_gradient(query.dtype, head),
              persistent_grid(plan.machine, key_heads * (paired ? ceil_div(tiles, 2) : tiles)), main, in[0], in[1],
              in[2], in[3], TmaOperand{lines}, TmaOperand{all});
  plan.launch(finish_gradient(query.dtype),
              Grid::over(batches * heads, ceil_div(queries, FinishGradient<bf16>::rows), query.extent(3)), sums, parts,
              scale, Divisor(heads), work.grad_query);
}

}  // namespace TEGEL_NAMESPACE::ops::detail
