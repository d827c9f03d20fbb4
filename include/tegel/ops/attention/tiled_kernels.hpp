#pragma once

#include "tegel/ops/attention/sight.hpp"

// Attention with every option, and its gradient. A block has `Own` positions of one side, and takes the other side
// `Other` at a time. A grid has the tiles of all sequences along x, and heads along y.
namespace TEGEL_NAMESPACE::ops::detail {

TEGEL_FN constexpr int attention_threads(int own) { return tegel::max(2 * own, 128); }

/// The side of the tiles that every device has room for.
TEGEL_FN constexpr int modest_side(int head, int element_bytes) {
  return head * element_bytes <= 256 ? 64 : (head * element_bytes <= 512 ? 32 : 16);
}

template <class T, int Rows, int Head>
using HeldRows = Tiled<const T, Rows, Head, 4, 1>;
template <class T, int Rows, int Head>
using StreamedRows = Tiled<const T, Rows, Head, 4>;

template <class Input>
TEGEL_FN auto only(const Input& input, const TileRows<4>& rows) {
  return input.sequence(1, [rows](Index /*step*/) { return rows; });
}

/// What to take off a score times log2(e) to get the logarithm of its weight. A query that saw nothing gives none.
template <class Lines>
TEGEL_FN Lines offsets_of(const Lines& log_sum_exp) {
  return elementwise([](float x) { return x == -NumericLimits<float>::infinity() ? 0 : x * log2_e; }, log_sum_exp);
}

inline constexpr KernelTemplate tiled_attention{"TiledAttention", 1, 4, "tegel/ops/attention/tiled_kernels.hpp"};

template <class T, int Head, int Own, int Other, bool MayHaveBias, class F = NoState>
struct TiledAttention {
  static constexpr KernelId id = tiled_attention(dtype_of<T>, Head, Own, Other, MayHaveBias);
  static constexpr LaunchOptions options{.min_blocks = Own > 64 ? 1 : 2, .stages = Other < 64 ? 8 : 4};
  static constexpr int threads = attention_threads(Own);
  F f;

  TEGEL_FN void operator()(Block<threads> blk, const AttentionJob& job, HeldRows<T, Own, Head> q,
                           StreamedRows<T, Other, Head> k, StreamedRows<T, Other, Head> v, const Untyped<4>& out,
                           const Untyped<3>& log_sum_exp) const {
    const Sight<F> sight(job, f, blk.grid_size.x - 1 - blk.index.x);  // late queries see most keys, and so start first
    if (sight.count == 0) return;
    const Index head = blk.index.y;
    const TileWalk walk = sight.walk(head);
    const auto keys_at = [&](Index step) { return sight.key_rows(1, job.key_group.quotient(head), walk(step)); };
    const auto values_at = [&](Index step) { return sight.key_rows(2, job.value_group.quotient(head), walk(step)); };
    RunningSoftmax<Fragment<float, Own, Other, threads>> softmax;
    Fragment<float, Own, Head, threads> sums{};
    for (const auto queries : pipelined(blk, only(q, sight.query_rows(head, sight.tile)))) {
      for (const auto [step, keys, values] :
           pipelined(blk, Range(0, walk.count), k.sequence(walk.count, keys_at), v.sequence(walk.count, values_at))) {
        auto scores = mma(blk, queries, transposed(keys));
        sight.template score<MayHaveBias, T>(blk, scores, head, walk(step));
        sums *= softmax.add(blk, scores, 1);
        mma(blk, convert<T>(scores), values, sums);
      }
    }
    softmax.finish(blk);
    tegel::copy(blk, sums * softmax.reciprocals(),
                tile<Own, Head>(sight.template part_of<T>(out, head), sight.tile, 0));
    if (log_sum_exp.data != nullptr)
      tegel::copy(blk, softmax.log_sum_exp(1), tile<Own>(sight.template part_of<float>(log_sum_exp, head), sight.tile));
  }
};

/// What the two kernels of the gradient read in place, or write. The first finds the `drifts`: for each query, the sum
/// of its output times that output's gradient, less the gradient of its log-sum-exp.
struct AttentionGradientWork {
  Untyped<4> out;
  Untyped<3> log_sum_exp, of_log_sum_exp, drifts;
  Untyped<4> of_query, of_key, of_value, of_bias;
};

inline constexpr KernelTemplate query_gradient{"QueryGradient", 1, 4, "tegel/ops/attention/tiled_kernels.hpp"};

template <class T, int Head, int Own, int Other, bool MayHaveBias, class F = NoState>
struct QueryGradient {
  static constexpr KernelId id = query_gradient(dtype_of<T>, Head, Own, Other, MayHaveBias);
  static constexpr LaunchOptions options{.min_blocks = 1};
  static constexpr int threads = attention_threads(Own);
  F f;

  TEGEL_FN void operator()(Block<threads> blk, const AttentionJob& job, HeldRows<T, Own, Head> q,
                           HeldRows<T, Own, Head> of_out, StreamedRows<T, Other, Head> k,
                           StreamedRows<T, Other, Head> v, const AttentionGradientWork& work) const {
    const Sight<F> sight(job, f, blk.grid_size.x - 1 - blk.index.x);
    if (sight.count == 0) return;
    const Index head = blk.index.y;
    const TileWalk walk = sight.walk(head);
    const TileRows<4> mine = sight.query_rows(head, sight.tile);
    const auto keys_at = [&](Index step) { return sight.key_rows(1, job.key_group.quotient(head), walk(step)); };
    const auto line = [&](const Untyped<3>& all) {
      return tile<Own>(sight.template part_of<float>(all, head), sight.tile);
    };
    using Scores = Fragment<float, Own, Other, threads>;
    const auto offsets = offsets_of(load<PerRow<float, Scores>>(blk, line(work.log_sum_exp), tegel::fill(0)));
    Fragment<float, Own, Head, threads> sums{};
    for (const auto [queries, pulls] : pipelined(blk, only(q, mine), only(of_out, mine))) {
      const auto out = load<float>(blk, tile<Own, Head>(sight.template part_of<const T>(work.out, head), sight.tile, 0),
                                   tegel::fill(0));
      auto drifts = reduce_rows(blk, out * load<float>(blk, pulls));
      if (work.of_log_sum_exp.data != nullptr)
        drifts -= load<decltype(drifts)>(blk, line(work.of_log_sum_exp), tegel::fill(0));
      tegel::copy(blk, drifts, line(work.drifts));
      for (const auto [step, keys, values] :
           pipelined(blk, Range(0, walk.count), k.sequence(walk.count, keys_at), v.sequence(walk.count, keys_at))) {
        const Scores products = mma(blk, queries, transposed(keys));
        Scores gradient = products;
        sight.template score<MayHaveBias, T>(blk, gradient, head, walk(step));
        gradient = fast_exp2(gradient - offsets) * (mma(blk, pulls, transposed(values)) - drifts);
        if constexpr (ChangesScores<F>)
          sight.template unchange<MayHaveBias, T>(blk, gradient, products, head, walk(step));
        if (MayHaveBias && work.of_bias.data != nullptr)
          tegel::copy(blk, gradient,
                      tile<Own, Other>(sight.template part_of<float>(work.of_bias, head), sight.tile, walk(step)));
        mma(blk, convert<T>(gradient), keys, sums);
      }
    }
    tegel::copy(blk, sums * job.scale, tile<Own, Head>(sight.template part_of<T>(work.of_query, head), sight.tile, 0));
  }
};

inline constexpr KernelTemplate key_gradient{"KeyGradient", 1, 4, "tegel/ops/attention/tiled_kernels.hpp"};

/// It finds the values' gradient too. Its scores have keys as their rows, and y counts the heads of keys.
template <class T, int Head, int Own, int Other, bool MayHaveBias, class F = NoState>
struct KeyGradient {
  static constexpr KernelId id = key_gradient(dtype_of<T>, Head, Own, Other, MayHaveBias);
  static constexpr LaunchOptions options{.min_blocks = 1};
  static constexpr int threads = attention_threads(Own);
  F f;

  TEGEL_FN void operator()(Block<threads> blk, const AttentionJob& job, StreamedRows<T, Other, Head> q,
                           StreamedRows<T, Other, Head> of_out, HeldRows<T, Own, Head> k, HeldRows<T, Own, Head> v,
                           const AttentionGradientWork& work) const {
    const Sight<F, true> sight(job, f, blk.index.x);
    if (sight.count == 0) return;
    const TileRows<4> mine = sight.key_rows(1, blk.index.y, sight.tile);
    using Scores = Fragment<float, Own, Other, threads>;
    Fragment<float, Own, Head, threads> key_sums{}, value_sums{};
    for (const auto [keys, values] : pipelined(blk, only(k, mine), only(v, mine))) {
      for (Index head = blk.index.y * job.key_group.value; head < (blk.index.y + 1) * job.key_group.value; ++head) {
        const TileWalk walk = sight.walk(head);
        const auto queries_at = [&](Index step) { return sight.query_rows(head, walk(step)); };
        for (const auto [step, queries, pulls] :
             pipelined(blk, Range(0, walk.count), q.sequence(walk.count, queries_at),
                       of_out.sequence(walk.count, queries_at))) {
          const auto line = [&, number = walk(step)](const Untyped<3>& all) {
            return load<PerCol<float, Scores>>(
                blk, tile<Other>(sight.template part_of<const float>(all, head, false), number), tegel::fill(0));
          };
          const auto log_sum_exp = line(work.log_sum_exp);
          const Scores products = mma(blk, keys, transposed(queries));
          Scores weights = products;
          sight.template score<MayHaveBias, T>(blk, weights, head, walk(step));
          weights = fast_exp2(weights - offsets_of(log_sum_exp));
          const auto drifts = line(work.drifts);
          mma(blk, convert<T>(weights), pulls, value_sums);
          Scores gradient = weights * (mma(blk, values, transposed(pulls)) - drifts);
          if constexpr (ChangesScores<F>)
            sight.template unchange<MayHaveBias, T>(blk, gradient, products, head, walk(step));
          mma(blk, convert<T>(gradient), queries, key_sums);
        }
      }
    }
    tegel::copy(blk, key_sums * job.scale,
                tile<Own, Head>(sight.template part_of<T>(work.of_key, blk.index.y), sight.tile, 0));
    tegel::copy(blk, value_sums, tile<Own, Head>(sight.template part_of<T>(work.of_value, blk.index.y), sight.tile, 0));
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
