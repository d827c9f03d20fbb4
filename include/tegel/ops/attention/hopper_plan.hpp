#pragma once

#include "tegel/ops/attention/hopper_kernel.hpp"
#include "tegel/ops/attention/merge_kernel.hpp"
#include "tegel/ops/matmul/aligned_operand.hpp"

// Which of Hopper's kernels takes attention, and in how many splits of the keys. All tensors have four axes here.
namespace TEGEL_NAMESPACE::ops::detail {

/// An input as TMA takes it. A batch or a head that only repeats is one.
inline AnyOperand heads_for_tma(Plan& plan, const AnyOperand& given) {
  const AnyOperand heads = aligned(plan, given, true);
  Dims shape = heads.shape();
  for (int axis = 0; axis < 2; ++axis) shape[axis] = heads.stride(axis) == 0 ? 1 : shape[axis];
  return heads.viewed(shape, heads.strides());
}

inline bool has_packed_groups(const AnyLayout& t) {
  return t.extent(2) == 1 || t.stride(1) == t.extent(2) * t.stride(2);
}

/// Each `group` of heads as one head with all their positions.
inline AnyOperand packed_groups(const AnyOperand& t, Index group) {
  return t.viewed(Dims(t.extent(0), t.extent(1) / group, t.extent(2) * group, t.extent(3)),
                  Dims(t.stride(0), t.stride(1) * group, t.stride(t.extent(2) == 1 ? 1 : 2), t.stride(3)));
}

struct AttentionChoice {
  int head, consumers, keys;
  Index splits = 1;
  double nanoseconds = 1e30;
};

/// The constants are nanoseconds on an H100, from the times of long and of short sequences.
inline AttentionChoice quickest_attention(const Machine& machine, Index heads, Index queries, Index keys,
                                          Index features, bool causal, KeysIn where) {
  const auto real = [](Index count) { return static_cast<double>(count); };
  const bool is_free = machine.compiles_on_demand;
  const bool is_cached = where == KeysIn::cache;
  const int head =
      is_free ? static_cast<int>(round_up(features, is_cached ? 64 : 32)) : power_of_two_for(features, 64, 256);
  AttentionChoice best{};
  const int most = is_free && where == KeysIn::all && head <= 96 ? (head <= 64 ? 4 : 3) : 2;
  for (int consumers = 1; consumers <= most; ++consumers) {
    if (consumers == 3 && causal) continue;  // their tiles would not line up with the diagonal
    int width = keys_for(head, consumers);
    if (is_free && !causal && keys < 4 * width)
      width = static_cast<int>(max(round_up(ceil_div(keys, ceil_div(keys, width)), 16), 64));
    const Index units = Index{machine.compute_units} * attention_blocks(head, consumers, width);
    const Index items = heads * ceil_div(queries, 64 * consumers);
    const Index tiles = ceil_div(causal ? min(keys, queries / 2 + 32 * consumers) : keys, width);
    // A lone warpgroup waits for each of its products and each softmax, which others overlap.
    constexpr double of_a_key[] = {8.2, 10.2, 14.6};
    const double step =
        width * (consumers == 1 ? 6 + head / 28.0 : of_a_key[consumers - 2] * max(1 + head / 250.0, head / 82.0));
    for (Index halves = 0; halves <= (causal ? 0 : 6); halves += halves < 2 ? 1 : 2) {
      const Index splits = clamp(halves * units / (2 * items), 1, tiles);
      const double waves = causal ? max(real(items) / real(units), 1.8) : real(ceil_div(items * splits, units));
      const double busy = waves * (real(ceil_div(tiles, splits)) * step + (consumers == 4 ? 2000 : 1200));
      const double merging = splits > 1 ? 2000 + real(splits * heads * queries * head) / 200 + 20 * real(splits) : 0;
      const double time = max(busy, real(heads * keys * features) * 4 / 3000) + merging + busy / 30;
      if (time < best.nanoseconds) best = {head, consumers, width, splits, time};
    }
  }
  return best;
}

inline void add_warpgroup_attention(Plan& plan, AnyOperand query, const AnyOperand& key, const AnyOperand& value,
                                    const AnyOperand& out, const AttentionRule& rule, const Untyped<3>& log_sum_exp,
                                    const KeyCache& cache) {
  const KeysIn where = cache.capacity > 0 ? KeysIn::cache : (rule.window >= 0 ? KeysIn::window : KeysIn::all);
  const Index keys = where == KeysIn::cache ? cache.capacity : key.extent(2);
  const auto narrow = [](Index count) { return static_cast<int>(count); };
  // With few queries, the heads that share keys also share tiles.
  Index group = rule.causal || key.extent(1) != value.extent(1) ? 1 : query.extent(1) / key.extent(1);
  if (query.extent(2) > (has_packed_groups(query) && has_packed_groups(out) ? (1 << 30) / group : 32)) group = 1;
  if (group > 1)
    query = packed_groups(has_packed_groups(query) ? query : repacked(plan, query, query.dtype, true), group);
  const Index heads = query.extent(1);
  const Index features = max(query.extent(3), out.extent(3));
  const AttentionChoice choice =
      quickest_attention(plan.machine, query.extent(0) * heads, query.extent(2), keys, features, rule.causal, where);
  const Index steps = ceil_div(ceil_div(keys, choice.keys), choice.splits);
  const Index splits = ceil_div(keys, steps * choice.keys);
  const Index rows = out.size() / out.extent(3);
  SplitKeys partials{nullptr, nullptr, narrow(splits), choice.head};
  if (splits > 1 || (group > 1 && (!has_packed_groups(out) || log_sum_exp.data != nullptr))) {
    partials.sums = static_cast<float*>(plan.scratch(rows * splits * choice.head, sizeof(float)));
    partials.states = static_cast<float*>(plan.scratch(rows * splits * 2, sizeof(float)));
  }

  const TmaOperand in[] = {{heads_for_tma(plan, query)}, {heads_for_tma(plan, key)}, {heads_for_tma(plan, value)}};
  const auto group_of = [&](int input) { return Divisor(heads / in[input].tensor.extent(1)); };
  const auto has_batches = [&](int input) { return in[input].tensor.extent(0) > 1; };
  Machine machine = plan.machine;
  machine.compute_units *= attention_blocks(choice.head, choice.consumers, choice.keys);
  const Index tiles = ceil_div(query.extent(2), 64 * choice.consumers);
  const Index items = query.extent(0) * heads * splits * tiles;
  const bool paired = rule.causal && items > machine.compute_units;
  const AttentionWork work{rule,
                           {items / tiles, paired ? ceil_div(tiles, 2) : tiles, 1, 1},
                           narrow(query.extent(2)),
                           narrow(keys),
                           Divisor(heads),
                           group_of(1),
                           group_of(2),
                           group_of(0),
                           {has_batches(0), has_batches(1), has_batches(2)},
                           paired,
                           Divisor(splits),
                           narrow(steps),
                           (group > 1 ? packed_groups(out, group) : out).last_axes<4>(),
                           partials,
                           log_sum_exp,
                           cache};
  plan.launch(warpgroup_attention(out.dtype, choice.head, choice.consumers, choice.keys, where),
              persistent_grid(machine, paired ? items / tiles * ceil_div(tiles, 2) : items), work, in[0],
              edge_of(in[0].tensor, 64 * choice.consumers), in[1], in[2]);
  if (partials.sums == nullptr) return;
  const int runs = narrow(ceil_div(out.extent(3), 4));
  const int sharers = narrow(min(ceil_div(splits, 4), 256 / runs));
  const int together = min(256 / (runs * sharers), 64);
  plan.launch(merge_keys(out.dtype), Grid{ceil_div(rows, together), {runs, sharers, together}}, partials, rule.factor,
              out.last_axes<4>(), Divisor(out.extent(2)), Divisor(out.extent(1)), log_sum_exp);
}

}  // namespace TEGEL_NAMESPACE::ops::detail
