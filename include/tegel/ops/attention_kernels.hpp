#pragma once

#include "tegel/kernel/copy/copy.hpp"
#include "tegel/kernel/fragment/lines.hpp"
#include "tegel/kernel/hopper/mma_async.hpp"
#include "tegel/kernel/hopper/persistent.hpp"
#include "tegel/kernel/hopper/pipeline.hpp"
#include "tegel/kernel/hopper/roles.hpp"
#include "tegel/kernel/mma/mma.hpp"
#include "tegel/numeric/math.hpp"
#include "tegel/tensor/tile.hpp"

// Attention in one pass over the keys, with no matrix of scores in memory. Tensors are (batch, head, position,
// feature).
namespace TEGEL_NAMESPACE::detail {

template <class T>
using Heads = Tensor<T, Strided<dyn, dyn, dyn, dyn>>;

struct AttentionRule {
  /// The scale times log2(e).
  float factor;
  bool causal;

  /// The tiles of `width` keys that queries before `end` see.
  TEGEL_FN int key_tiles(Index end, Index keys, int width) const {
    return static_cast<int>(ceil_div(causal ? min(end, keys) : keys, width));
  }

  /// Hides the keys that do not exist, or that come too late, in the tile of scores that starts at (query, key).
  template <Scope S, class Scores>
  TEGEL_FN void mask(const S& scope, Scores& scores, Index query, Index key, Index keys) const {
    const auto existing = static_cast<int>(min(keys - key, Scores::cols));
    const auto lead = static_cast<int>(causal ? min(query - key, Scores::cols) : Scores::cols);
    for_each(scope, scores, [&](float& score, int row, int col) {
      if (col >= existing || col > row + lead) score = -__builtin_huge_valf();
    });
  }
};

/// Where a query's head finds its keys or values, in a tensor of this shape: heads come in groups, and one batch may
/// serve all.
TEGEL_FN Coord<2> head_in(const Coord<4>& shape, Index batch, Index head, Index heads) {
  const unsigned group = static_cast<unsigned>(heads) / static_cast<unsigned>(shape[1]);
  return Coord<2>(shape[0] > 1 ? batch : 0, static_cast<unsigned>(head) / group);
}

/// The softmax of rows that arrive a tile at a time.
template <class Scores>
class RunningSoftmax {
  using Rows = PerRow<float, Scores>;
  static constexpr float lowest = -0x1.fffffep127F;

 public:
  TEGEL_FN RunningSoftmax() : peaks_(elementwise([](float) { return lowest; }, Rows{})) {}

  /// Turns each score into 2^(factor score - peak). Returns what the earlier ones must be multiplied by.
  template <Scope S>
  TEGEL_FN Rows add(const S& scope, Scores& scores, float factor) {
    const Rows peaks = elementwise([=](float old, float most) { return max(old, most * factor); }, peaks_,
                                   reduce_rows(scope, scores, [](float a, float b) { return max(a, b); }));
    const Rows decay = elementwise([](float old, float now) { return fast_exp2(old - now); }, peaks_, peaks);
    scores = elementwise([=](float score, float peak) { return fast_exp2(fma(score, factor, -peak)); }, scores, peaks);
    sums_ = elementwise([](float old, float by, float more) { return old * by + more; }, sums_, decay,
                        reduce_rows(scope, scores));
    peaks_ = peaks;
    return decay;
  }

  /// A row that saw no key gets zeros.
  TEGEL_FN Rows reciprocals() const {
    return elementwise([](float sum) { return sum == 0 ? 0 : 1 / sum; }, sums_);
  }

 private:
  Rows peaks_;
  Rows sums_{};
};

/// For every device, type and head size. A block has 64 queries and 128 of the output's features.
template <class T>
struct PortableAttention {
  static constexpr int rows = 64;
  static constexpr int depth = 64;
  static constexpr int width = 128;
  static constexpr int step = 128 / sizeof(T);
  template <Index Rows, Index Cols>
  using Tile = SharedTensor<T, Padded<Rows, Cols, 16 / sizeof(T)>>;

  TEGEL_FN void operator()(Block<128> blk, Heads<const T> query, Heads<const T> key, Heads<const T> value, Heads<T> out,
                           AttentionRule rule, Tile<rows, depth> q_tile, Tile<step, depth> k_tile,
                           Tile<rows, step> weights, Tile<step, width> v_tile) const {
    const Index heads = out.extent(1);
    const Coord<2> at(blk.index.y / heads, blk.index.y % heads);
    const auto of_head = [&](const Heads<const T>& t) {
      const Coord<2> mine = head_in(t.shape(), at[0], at[1], heads);
      return slice(t, mine[0], mine[1]);
    };
    const Index row = blk.grid_size.x - 1 - blk.index.x;  // late queries see most keys, and so start first
    const Index features = ceil_div(query.extent(3), depth);

    RunningSoftmax<WarpgroupFragment<float, step>> softmax;
    WarpgroupFragment<float, width> sums{};
    for (int j = 0, end = rule.key_tiles(row * rows + rows, key.extent(2), step); j < end; ++j) {
      WarpgroupFragment<float, step> scores{};
      for (Index part = 0; part < features; ++part) {
        if (j == 0 || features > 1) copy_async(blk, tile<rows, depth>(of_head(query), row, part), q_tile, fill(0));
        copy_async(blk, tile<step, depth>(of_head(key), j, part), k_tile, fill(0));
        commit_copies(blk);
        wait_copies(blk);
        blk.barrier();
        mma(blk, q_tile, transposed(k_tile), scores);
        blk.barrier();
      }
      scores = elementwise([&](float score) { return score * rule.factor; }, scores);
      rule.mask(blk, scores, row * rows, Index{j} * step, key.extent(2));
      sums = elementwise(multiplies{}, sums, softmax.add(blk, scores, 1));
      copy(blk, scores, weights);
      copy(blk, tile<step, width>(of_head(value), j, blk.index.z), v_tile, fill(0));
      blk.barrier();
      mma(blk, weights, v_tile, sums);
    }
    copy(blk, elementwise(multiplies{}, sums, softmax.reciprocals()),
         tile<rows, width>(slice(out, at[0], at[1]), row, blk.index.z));
  }
};

/// Hopper's kernel, for a positive scale. Each of two warpgroups has 64 queries, and takes the softmax of one tile of
/// scores while the tensor cores weigh the values by the tile before.
template <class T, Index Head>
struct WarpgroupAttention {
  static constexpr int rows = 128;
  using Tile = SharedTile<T, rows, Head>;
  using Map = TmaSource<Tile, 4>;
  using Ring = Pipeline<2, Tile>;
  using Scores = WarpgroupFragment<float, rows>;

  /// With `paired`, a block takes an early tile of queries together with a late one, which evens out causal work.
  bool paired;

  /// Calls f(batch, head, tile of queries) for the block's share. Those of one head run together, and share its keys.
  template <class F>
  TEGEL_FN void for_my_tiles(const Block<384>& blk, const Heads<T>& out, F f) const {
    const auto count = static_cast<int>(ceil_div(out.extent(2), rows));
    const auto heads = static_cast<int>(out.extent(1));
    for (const TilePlace at : PersistentTiles(blk, out.extent(0) * heads, paired ? (count + 1) / 2 : count, 1)) {
      const int late = count - 1 - at.row;
      TEGEL_NO_UNROLL
      for (int i = 0; i < (paired && at.row != late ? 2 : 1); ++i)
        f(at.batch / heads, at.batch % heads, i == 0 ? late : at.row);
    }
  }

  TEGEL_FN void operator()(Block<384> blk, Map query, Map key, Map value, Heads<T> out, AttentionRule rule, Ring q_ring,
                           Ring k_ring, Ring v_ring) const {
    // Keys go from last to first, so that only the first tile of scores needs a mask.
    const auto last_keys = [&](int row) { return rule.key_tiles(Index{row} * rows + rows, key.extent(2), rows) - 1; };

    const auto fetch = [&](Solo me) {
      auto queries = q_ring.producer(me);
      auto keys = k_ring.producer(me);
      auto values = v_ring.producer(me);
      for_my_tiles(blk, out, [&](int batch, int head, int row) {
        const Coord<2> q = head_in(query.shape(), batch, head, out.extent(1));
        const Coord<2> k = head_in(key.shape(), batch, head, out.extent(1));
        const Coord<2> v = head_in(value.shape(), batch, head, out.extent(1));
        queries.load(query.tile(q[0], q[1], row, 0));
        TEGEL_NO_UNROLL
        for (int j = last_keys(row); j >= 0; --j) {
          keys.load(key.tile(k[0], k[1], j, 0));
          values.load(value.tile(v[0], v[1], j, 0));
        }
      });
    };

    const auto attend = [&](Warpgroup wg) {
      auto queries = q_ring.mma_consumer(wg);
      auto keys = k_ring.mma_consumer(wg);
      auto values = v_ring.mma_consumer(wg);
      const auto narrowed = [](const Scores& scores) { return elementwise([](float x) { return T(x); }, scores); };
      for_my_tiles(blk, out, [&](int batch, int head, int row) {
        const auto q = tile<64, Head>(queries.wait(), wg.number, 0);
        RunningSoftmax<Scores> softmax;
        WarpgroupFragment<float, Head> sums{};
        Scores scores;
        mma_async(wg, q, transposed(keys.wait()), scores, MmaOptions{false});
        wait_mma(wg, scores);
        keys.release();
        rule.mask(wg, scores, Index{row} * rows + wg.number * 64, Index{last_keys(row)} * rows, key.extent(2));
        auto decay = softmax.add(wg, scores, rule.factor);
        auto weights = narrowed(scores);
        TEGEL_NO_UNROLL
        for (int j = last_keys(row); j > 0; --j) {
          mma_async(wg, q, transposed(keys.wait()), scores, MmaOptions{false});
          sums = elementwise(multiplies{}, sums, decay);  // here it costs no time
          mma_async(wg, weights, values.wait(), sums);
          wait_mma<1>(wg, scores);
          keys.release();
          decay = softmax.add(wg, scores, rule.factor);
          wait_mma(wg, sums);
          values.release();
          weights = narrowed(scores);
        }
        queries.release();
        sums = elementwise(multiplies{}, sums, decay);
        mma_async(wg, weights, values.wait(), sums);
        wait_mma(wg, sums);
        values.release();
        copy(wg, elementwise(multiplies{}, sums, softmax.reciprocals()),
             tile<64, Head>(slice(out, batch, head), 2 * row + wg.number, 0));
      });
    };

    start_pipelines(blk, 2 * Warpgroup::threads, q_ring, k_ring, v_ring);
    by_roles(blk, solo<40>(fetch), warpgroups<2, 232>(attend));
  }
};

}  // namespace TEGEL_NAMESPACE::detail
