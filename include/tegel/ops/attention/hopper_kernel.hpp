#pragma once

#include "tegel/kernel/hopper/persistent.hpp"
#include "tegel/kernel/hopper/pipeline.hpp"
#include "tegel/kernel/hopper/roles.hpp"
#include "tegel/ops/attention/softmax.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// The queries of a block, and the keys of a step.
inline constexpr int warpgroup_positions = 128;

inline constexpr KernelTemplate warpgroup_attention{"WarpgroupAttention", 1, 1,
                                                    "tegel/ops/attention/hopper_kernel.hpp"};

/// Hopper's kernel, for a positive scale. Each of two warpgroups has 64 queries, and takes the softmax of one tile of
/// scores while the tensor cores weigh the values by the tile before.
template <class T, int Head>
struct WarpgroupAttention {
  static constexpr KernelId id = warpgroup_attention(dtype_of<T>, Head);
  static constexpr LaunchOptions options{0, 1, Target::gpu};
  static constexpr int rows = warpgroup_positions;
  using Tile = SharedTile<T, rows, Head>;
  using Map = TmaSource<Tile, 4>;
  using Ring = Pipeline<2, Tile>;
  using Scores = WarpgroupFragment<float, rows>;

  /// Calls f(batch, head, tile of queries) for the block's share. Those of one head run together, and share its keys.
  /// With `paired`, a block takes an early tile of queries together with a late one, which evens out causal work.
  template <class F>
  TEGEL_FN static void for_my_tiles(const Block<384>& blk, const Heads<T>& out, bool paired, F f) {
    const auto count = static_cast<int>(ceil_div(out.extent(2), rows));
    const auto heads = static_cast<int>(out.extent(1));
    for (const TilePlace at : PersistentTiles(blk, out.extent(0) * heads, paired ? (count + 1) / 2 : count, 1)) {
      const int late = count - 1 - at.row;
      TEGEL_NO_UNROLL
      for (int i = 0; i < (paired && at.row != late ? 2 : 1); ++i)
        f(at.batch / heads, at.batch % heads, i == 0 ? late : at.row);
    }
  }

  TEGEL_FN void operator()(Block<384> blk, Map query, Map key, Map value, const Untyped<4>& results, AttentionRule rule,
                           bool paired, Ring q_ring, Ring k_ring, Ring v_ring) const {
    const auto out = results.as<Heads<T>>();
    // Keys go from last to first, so that only the first tile of scores needs a mask.
    const auto last_keys = [&](int row) { return rule.key_tiles(Index{row} * rows + rows, key.extent(2), rows) - 1; };

    const auto fetch = [&](Solo me) {
      auto queries = q_ring.producer(me);
      auto keys = k_ring.producer(me);
      auto values = v_ring.producer(me);
      for_my_tiles(blk, out, paired, [&](int batch, int head, int row) {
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
      for_my_tiles(blk, out, paired, [&](int batch, int head, int row) {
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
          mma_async(wg, weights, values.wait(), sums, MmaOptions{true, true});
          wait_mma<1>(wg, scores);
          keys.release();
          decay = softmax.add(wg, scores, rule.factor);
          wait_mma(wg, sums);
          values.release();
          weights = narrowed(scores);
        }
        queries.release();
        sums = elementwise(multiplies{}, sums, decay);
        mma_async(wg, weights, values.wait(), sums, MmaOptions{true, true});
        wait_mma(wg, sums);
        values.release();
        tegel::copy(wg, elementwise(multiplies{}, sums, softmax.reciprocals()),
                    tile<64, Head>(slice(out, batch, head), 2 * row + wg.number, 0));
      });
    };

    start_pipelines(blk, 2 * Warpgroup::threads, q_ring, k_ring, v_ring);
    by_roles(blk, solo<40>(fetch), warpgroups<2, 232>(attend));
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
