#pragma once

#include <optional>

#include "tegel/ops/attention/hopper_kernel.hpp"
#include "tegel/ops/attention/merge_kernel.hpp"
#include "tegel/ops/attention/portable_kernel.hpp"
#include "tegel/ops/matmul/repack_kernel.hpp"
#include "tegel/plan/run.hpp"

namespace TEGEL_NAMESPACE::ops {

struct Attention {
  /// Whether query i sees only keys 0 to i, whatever the two lengths.
  bool causal = false;
  /// What the scores are multiplied by; by default, 1 / sqrt(features).
  std::optional<double> scale{};
};

namespace detail {

TEGEL_PLAN void plan_attention(Plan& plan, const AnyOperand& query, const AnyOperand& key, const AnyOperand& value,
                               const AnyOperand& out, const Attention& options);

template <class T, int... Heads>
using HopperAttention =
    Kernels<WarpgroupAttention<T, Heads, 1>..., WarpgroupAttention<T, Heads, 2>..., MergeKeys<T>, RepackLines<T, T>>;

}  // namespace detail

/// out = softmax(scale query key^T) value, for tensors of f32, f16 or bf16 with the axes (batch, head, position,
/// feature), or the last two or three of those, and any strides. Key and value may have fewer heads, each of which
/// serves a group of neighbours among the query's.
template <TensorLike Q, TensorLike K, TensorLike V, TensorLike Out>
TEGEL_LAUNCHES void attention(Queue& q, const Q& query, const K& key, const V& value, const Out& out,
                              const Attention& options = {}) {
  using T = typename Q::value_type;
  static_assert((std::is_same_v<T, float> || kit::Half<T>)&&std::is_same_v<T, typename K::value_type> &&
                    std::is_same_v<T, typename V::value_type> && std::is_same_v<T, typename Out::value_type>,
                "attention needs four tensors of one type: float, f16 or bf16");
  constexpr bool warpgroups = kit::builds_mma_async && kit::Half<T>;
  using All =
      kit::Kernels<detail::PortableAttention<T>, kit::KernelsIf<warpgroups, detail::HopperAttention<T, 64, 128, 256>>>;
  kit::run_plan<All>(q, "attention", kit::machine_of<warpgroups>(q), [&](kit::Plan& plan) {
    detail::plan_attention(plan, query, key, value, kit::output_operand(out), options);
  });
}

}  // namespace TEGEL_NAMESPACE::ops

#ifdef TEGEL_INLINE_PLANS
#include "tegel/ops/attention/plan.hpp"
#endif
