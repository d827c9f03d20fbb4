#pragma once

#include "tegel/ops/attention/attention.hpp"
#include "tegel/ops/attention/tiled_kernels.hpp"
#include "tegel/ops/elementwise/elementwise.hpp"

namespace TEGEL_NAMESPACE::ops {

/// How many keys before and after its own position a query sees. A side that is left out has no limit.
struct AttentionWindow {
  std::optional<Index> before{}, after{};
};

/// Which keys a query sees, and where the sequences lie. Lengths, starts and pages are integers of 32 or 64 bits on the
/// device. What lies past a sequence's end has no effect, and gets zeros.
struct AttentionMask {
  /// Whether, for `causal` and the window, the last query stands at the last key, and not the first at the first.
  bool bottom_right = false;
  AttentionWindow window{};
  /// Added to the scaled scores, to whose shape it broadcasts. It holds floats, the query's type, or bools, of which
  /// false hides.
  std::optional<kit::AnyOperand> bias{};
  /// One for each batch.
  std::optional<kit::AnyOperand> query_lengths{}, key_lengths{};
  /// For tensors with no batch axis, whose sequences follow each other: where each starts, and where the last ends.
  std::optional<kit::AnyOperand> query_starts{}, key_starts{};
  /// (batch, page). Key and value are then pools with the axes (page, head, position, feature).
  std::optional<kit::AnyOperand> page_table{};
  /// Floats with the output's axes but the last. `attention` writes it, and its gradient needs it.
  std::optional<kit::AnyOperand> log_sum_exp{};
};

/// Where `attention_backward` puts the gradients. That of the bias has floats, in the shape of the scores.
template <class T>
struct AttentionGradients {
  AnyTensor<T> query, key, value;
  std::optional<AnyTensor<float>> bias{};
  /// This one is read, where the loss also depends on the log-sum-exp.
  std::optional<kit::AnyOperand> log_sum_exp{};
  /// Whether the query's gradient must have the same bits on every run, as the others always have. That takes longer.
  bool deterministic = false;
};

namespace detail {

/// What a caller's function object does.
struct ScoreRule {
  bool is_given = false;
  bool masks = false;
  bool masks_by_position = false;
};

struct AttentionOperands {
  AnyOperand query, key, value, out;
};

TEGEL_PLAN void plan_masked_attention(Plan& plan, const AttentionOperands& tensors, const Attention& options,
                                      const AttentionMask& mask, ScoreRule rule = {});
TEGEL_PLAN void plan_attention_backward(Plan& plan, const AttentionOperands& tensors,
                                        const AttentionOperands& gradients, const MaybeOperand& grad_bias,
                                        const MaybeOperand& grad_log_sum_exp, const Attention& options,
                                        const AttentionMask& mask, bool deterministic, ScoreRule rule = {});

template <template <class, int, int, int, bool, class> class Kernel, class T, class F, int Divider, int... Heads>
using ForHeads = Kernels<Kernel<T, Heads, modest_side(Heads, sizeof(T)),
                                tegel::max(modest_side(Heads, sizeof(T)) / Divider, 16), true, F>...>;

/// In a class that derives from this and from a caller's, a name is ambiguous if the caller's has it in any form.
struct ScoreRuleNames {
  void sees();
  void operator()();
};
template <class F>
struct WithScoreRuleNames : F, ScoreRuleNames {};

/// A member with the right name and the wrong parameters would go unused.
template <class F>
constexpr void check_score_rule() {
  if constexpr (std::is_class_v<F> && !std::is_final_v<F>) {
    constexpr bool lacks_sees = requires { &WithScoreRuleNames<F>::sees; };
    constexpr bool lacks_call = requires { &WithScoreRuleNames<F>::operator(); };
    static_assert(lacks_sees || Masks<F>,
                  "attention needs sees(query, key) const or sees(batch, head, query, key) const");
    static_assert(lacks_call || ChangesScores<F>, "attention needs operator()(score, batch, head, query, key) const");
  }
}

template <class List, class T, class F, class Planner>
TEGEL_LAUNCHES void run_masked(Queue& q, const char* op, const F& f, const Planner& planner) {
  static_assert(std::is_same_v<T, float> || Half<T>, "attention needs tensors of one type: float, f16 or bf16");
  static_assert(std::is_same_v<F, NoState> || Masks<F> || ChangesScores<F>,
                "attention's function object needs f(score, batch, head, query, key), f.sees(query, key) or "
                "f.sees(batch, head, query, key)");
  check_score_rule<F>();
  using All = Kernels<List, ListSegments<0>, ListSegments<1>, CheckPages,
                      KernelsIf<Masks<F>, ListTiles<false, F>, ListTiles<true, F>>, MapKernels<T, T, MapRule::fill>,
                      MapKernels<float, float, MapRule::fill>>;
  run_plan<All>(
      q, op, machine_of(q),
      [&](Plan& plan) {
        planner(plan, ScoreRule{!std::is_same_v<F, NoState>, Masks<F>, SeesByPosition<F>});
      },
      f);
}

}  // namespace detail

/// `attention` under a mask, for at most 256 features. `f(score, batch, head, query, key)` may give the score to use;
/// `f.sees(query, key)` or `f.sees(batch, head, query, key)` may hide keys, and tiles that it hides whole are skipped.
template <TensorLike Q, TensorLike K, TensorLike V, TensorLike Out, class F = kit::NoState>
TEGEL_LAUNCHES void attention(Queue& q, const Q& query, const K& key, const V& value, const Out& out,
                              const Attention& options, const AttentionMask& mask, const F& f = {}) {
  using T = typename Q::value_type;
  detail::run_masked<detail::ForHeads<detail::TiledAttention, T, F, 1, 64, 128, 256>, T>(
      q, "attention", f, [&](kit::Plan& plan, detail::ScoreRule rule) {
        detail::plan_masked_attention(plan, {query, key, value, kit::output_operand(out)}, options, mask, rule);
      });
}

/// The gradients of query, key and value from that of `out`. The other arguments are those of the call that gave `out`
/// and `mask.log_sum_exp`. A function that changes scores needs `derivative`, with the same parameters.
template <TensorLike Q, TensorLike K, TensorLike V, TensorLike Out, TensorLike GradOut, class F = kit::NoState>
TEGEL_LAUNCHES void attention_backward(Queue& q, const Q& query, const K& key, const V& value, const Out& out,
                                       const GradOut& grad_out, const AttentionGradients<typename Q::value_type>& grads,
                                       const Attention& options, const AttentionMask& mask, const F& f = {}) {
  using namespace detail;
  using T = typename Q::value_type;
  static_assert(
      !ChangesScores<F> || requires(Index i) { f.derivative(0.0F, i, i, i, i); },
      "a function that changes scores needs derivative(score, batch, head, query, key) for the gradient");
  using Both = Kernels<ForHeads<QueryGradient, T, F, 2, 64, 128, 256>, ForHeads<KeyGradient, T, F, 2, 64, 128, 256>>;
  run_masked<Both, T>(q, "attention_backward", f, [&](Plan& plan, ScoreRule rule) {
    plan_attention_backward(
        plan, {query, key, value, out},
        {output_operand(grads.query), output_operand(grads.key), output_operand(grads.value), grad_out},
        grads.bias ? MaybeOperand(*grads.bias) : std::nullopt, grads.log_sum_exp, options, mask, grads.deterministic,
        rule);
  });
}

}  // namespace TEGEL_NAMESPACE::ops

#ifdef TEGEL_INLINE_PLANS
#include "tegel/ops/attention/masked_plan.hpp"
#endif
