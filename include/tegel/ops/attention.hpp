#pragma once

#include <optional>

#include "tegel/ops/attention_kernels.hpp"
#include "tegel/ops/matmul_hopper.hpp"
#include "tegel/ops/operands.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// A tensor of 2 to 4 axes, with axes of extent 1 put before them to make 4.
template <class T>
AnyTensor<T> with_four_axes(const AnyTensor<T>& t) {
  Dims shape(1, 1, 1, 1);
  Dims strides(0, 0, 0, 0);
  for (int axis = 1; axis <= t.rank(); ++axis) {
    shape[4 - axis] = t.extent(-axis);
    strides[4 - axis] = t.stride(-axis);
  }
  return view(t.data(), shape, strides);
}

inline void check_attention(const AnyLayout& query, const AnyLayout& key, const AnyLayout& value,
                            const AnyLayout& out) {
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
    demand(rank < 4 || side->extent(0) == 1 || side->extent(0) == query.extent(0),
           "key and value need query's batches, or 1");
  }
  demand(query.extent(-2) <= 1 << 30 && key.extent(-2) <= 1 << 30, "at most 2^30 positions are allowed");
}

template <Index Head, class T>
TEGEL_LAUNCHES void attention_by_warpgroups(Queue& q, const AnyTensor<const T>& query, const AnyTensor<const T>& key,
                                            const AnyTensor<const T>& value, const AnyTensor<T>& out,
                                            AttentionRule rule) {
  const AlignedOperand<T> operands[] = {{q, query, true, true}, {q, key, true, true}, {q, value, true, true}};
  // A batch or a head that only repeats is one, which `head_in` then gives to all.
  const auto once_each = [](const AnyTensor<const T>& t) {
    Dims shape = t.shape();
    for (int axis = 0; axis < 2; ++axis) shape[axis] = t.stride(axis) == 0 ? 1 : shape[axis];
    return view(t.data(), shape, t.strides());
  };
  const Index tiles = out.extent(0) * out.extent(1) * ceil_div(out.extent(2), 128);
  const bool paired = rule.causal && tiles > 2 * Index{q.device().compute_units};
  launch<warpgroup_launch>(q, persistent_grid(q, tiles), WarpgroupAttention<T, Head>{paired},
                           once_each(operands[0].tensor), once_each(operands[1].tensor), once_each(operands[2].tensor),
                           out, rule);
}

template <class T>
TEGEL_LAUNCHES void attention_portably(Queue& q, const AnyTensor<const T>& query, const AnyTensor<const T>& key,
                                       const AnyTensor<const T>& value, const AnyTensor<T>& out, AttentionRule rule) {
  using Kernel = PortableAttention<T>;
  const Grid grid{.blocks = {ceil_div(out.extent(2), Kernel::rows), out.extent(0) * out.extent(1),
                             ceil_div(out.extent(3), Kernel::width)}};
  launch(q, grid, Kernel{}, query, key, value, out, rule);
}

}  // namespace detail

namespace ops {

struct Attention {
  /// Whether query i sees only keys 0 to i, whatever the two lengths.
  bool causal = false;
  /// What the scores are multiplied by; by default, 1 / sqrt(features).
  std::optional<double> scale{};
};

/// out = softmax(scale query key^T) value, for tensors of f32, f16 or bf16 with the axes (batch, head, position,
/// feature), or the last two or three of those, and any strides. Key and value may have fewer heads, each of which
/// serves a group of neighbours among the query's.
template <TensorLike Q, TensorLike K, TensorLike V, TensorLike Out>
TEGEL_LAUNCHES void attention(Queue& q, const Q& query, const K& key, const V& value, const Out& out,
                              const Attention& options = {}) {
  using T = typename Q::value_type;
  static_assert(detail::is_mma_float<T> && std::is_same_v<T, typename K::value_type> &&
                    std::is_same_v<T, typename V::value_type> && std::is_same_v<T, typename Out::value_type>,
                "attention needs four tensors of one type: float, f16 or bf16");
  const char* const names[] = {"query", "key", "value"};
  AnyTensor<const T> in[] = {detail::input_of(q, "attention", names[0], query),
                             detail::input_of(q, "attention", names[1], key),
                             detail::input_of(q, "attention", names[2], value)};
  const auto given = detail::output_of(q, "attention", "out", out);
  detail::check_attention(in[0].layout(), in[1].layout(), in[2].layout(), given.layout());
  for (int i = 0; i < 3; ++i) {
    detail::demand_apart("attention", given, names[i], in[i]);
    in[i] = detail::with_four_axes(in[i]);
  }
  if (given.size() == 0) return;
  const auto result = detail::with_four_axes(given);
  const Index head = in[0].extent(3);
  const double scale = options.scale.value_or(1 / tegel::sqrt(static_cast<double>(head)));
  const detail::AttentionRule rule{static_cast<float>(scale * 1.4426950408889634), options.causal};
  if constexpr (detail::builds_warpgroup_ops && detail::Half<T>) {
    const bool fits = (head == 64 || head == 128) && result.extent(3) == head && in[1].size() > 0 && rule.factor > 0;
    if (fits && detail::ops_use_warpgroups(q)) {
      if (head == 64) return detail::attention_by_warpgroups<64>(q, in[0], in[1], in[2], result, rule);
      return detail::attention_by_warpgroups<128>(q, in[0], in[1], in[2], result, rule);
    }
  }
  detail::attention_portably(q, in[0], in[1], in[2], result, rule);
}

}  // namespace ops
}  // namespace TEGEL_NAMESPACE
