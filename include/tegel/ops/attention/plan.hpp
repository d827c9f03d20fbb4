#pragma once

#include "tegel/ops/attention/attention.hpp"
#include "tegel/ops/attention/hopper_plan.hpp"
#ifndef TEGEL_INLINE_PLANS
#include "tegel/ops/attention/masked.hpp"
#endif

namespace TEGEL_NAMESPACE::ops::detail {

/// Keys and values that are `paged` have any number of pages in place of batches.
inline void check_attention_shapes(const AnyLayout& query, const AnyLayout& key, const AnyLayout& value,
                                   const AnyLayout& out, bool paged) {
  const auto demand = [&](bool holds, const char* reason) {
    if (holds) return;
    refuse("attention: query has shape ", query.shape(), ", key ", key.shape(), ", value ", value.shape(), " and out ",
           out.shape(), ", but ", reason);
  };
  const int rank = query.rank();
  demand(rank >= 2 && rank <= 4 && key.rank() == rank && value.rank() == rank && out.rank() == rank,
         "all need the axes (batch, head, position, feature), or the last two or three of those");
  demand(query.extent(-1) == key.extent(-1) && query.extent(-1) > 0,
         "query and key need the same features, at least 1");
  demand(key.extent(-2) == value.extent(-2), "key and value need the same positions");
  Dims needed = query.shape();
  needed[rank - 1] = value.extent(-1);
  demand(out.shape() == needed, "out needs query's shape, with value's features");
  for (const AnyLayout* side : {&key, &value}) {
    demand(rank < 3 || query.extent(-3) == 0 || (side->extent(-3) > 0 && query.extent(-3) % side->extent(-3) == 0),
           "the heads of key and of value must divide query's");
    demand(rank < 4 || paged || side->extent(0) == 1 || side->extent(0) == query.extent(0),
           "key and value need query's batches, or 1");
  }
  demand(query.extent(-2) <= 1 << 30 && key.extent(-2) <= 1 << 30, "at most 2^30 positions are allowed");
}

/// The gradient only reads `out`.
inline void check_attention(const Plan& plan, const AnyOperand& query, const AnyOperand& key, const AnyOperand& value,
                            const AnyOperand& out, bool paged, bool writes = true) {
  const Dtype dtype = query.dtype;
  if ((dtype != Dtype::f32 && dtype != Dtype::f16 && dtype != Dtype::bf16) || key.dtype != dtype ||
      value.dtype != dtype || out.dtype != dtype) {
    refuse("attention: query holds ", dtype, ", key ", key.dtype, ", value ", value.dtype, " and out ", out.dtype,
           ", but they need one type: float, f16 or bf16");
  }
  const char* const names[] = {"query", "key", "value"};
  const AnyOperand in[] = {query, key, value};
  for (int i = 0; i < 3; ++i) plan.check_input("attention", names[i], in[i]);
  writes ? plan.check_output("attention", "out", out) : plan.check_input("attention", "out", out);
  check_attention_shapes(query, key, value, out, paged);
  for (int i = 0; writes && i < 3; ++i) demand_apart("attention", out, names[i], in[i]);
}

inline double scale_of(const Attention& options, const AnyLayout& query) {
  return options.scale.value_or(1 / tegel::sqrt(static_cast<double>(query.extent(-1))));
}

inline AnyOperand four_axes(const AnyOperand& t) { return t.viewed(t.last_axes<4>().shape, t.last_axes<4>().strides); }

/// Whether Hopper's kernel takes tensors that are checked.
inline bool suits_warpgroups(const Machine& machine, const AnyOperand& query, const AnyLayout& key,
                             const AnyLayout& out, const AttentionRule& rule) {
  return machine.has_mma_async && query.dtype != Dtype::f32 && max(query.extent(-1), out.extent(-1)) <= 256 &&
         key.size() > 0 && out.size() > 0 && out.size() / out.extent(-1) <= 1 << 30 && rule.factor > 0;
}

inline AttentionRule rule_of(const Attention& options, const AnyLayout& query) {
  return {static_cast<float>(scale_of(options, query) * 1.4426950408889634), options.causal};
}

TEGEL_PLAN void plan_attention(Plan& plan, const AnyOperand& query, const AnyOperand& key, const AnyOperand& value,
                               const AnyOperand& out, const Attention& options) {
  check_attention(plan, query, key, value, out, false);
  if (out.size() == 0) return;
#ifndef TEGEL_INLINE_PLANS
  // On tensor cores the loop over tiles is quicker, but it has a kernel for each size of head.
  if (plan.machine.compiles_on_demand && !plan.machine.is_cpu && !plan.machine.has_mma_async &&
      query.dtype != Dtype::f32 && max(query.extent(-1), out.extent(-1)) <= 256 && key.size() > 0)
    return plan_masked_attention(plan, {query, key, value, out}, options, {});
#endif

  const AnyOperand in[] = {realigned(plan, query), realigned(plan, key), realigned(plan, value)};
  const AttentionRule rule = rule_of(options, query);
  if (suits_warpgroups(plan.machine, query, key, out, rule))
    return add_warpgroup_attention(plan, four_axes(in[0]), four_axes(in[1]), four_axes(in[2]), four_axes(out), rule, {},
                                   {});
  const Untyped<4> result = out.last_axes<4>();
  const Index heads = result.shape[0] * result.shape[1];
  const Grid grid{
      .blocks = {ceil_div(out.extent(-2), portable_queries), heads, ceil_div(out.extent(-1), portable_features)}};
  plan.launch(portable_attention(query.dtype), grid, in[0].last_axes<4>(), in[1].last_axes<4>(), in[2].last_axes<4>(),
              result, rule);
}

}  // namespace TEGEL_NAMESPACE::ops::detail
