#pragma once

#include "tegel/kernel/hopper/persistent.hpp"
#include "tegel/kernel/hopper/pipeline.hpp"
#include "tegel/kernel/hopper/roles.hpp"
#include "tegel/ops/attention/softmax.hpp"
#include "tegel/plan/hopper_kit.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// The most keys of a step whose scores fit the registers, and whose stages fit shared memory.
TEGEL_FN constexpr int keys_for(int head, int consumers) {
  if (consumers == 1) return head <= 128 ? 128 : 64;
  if (consumers == 3) return head <= 64 ? 128 : 96;
  return head <= 160 ? 128 : (head == 192 ? 96 : 80);
}

/// A lone warpgroup with little to do leaves room for a second block.
TEGEL_FN constexpr int attention_blocks(int head, int consumers, int keys) {
  return consumers == 1 && head + keys <= 160 ? 2 : 1;
}

struct AttentionWork {
  AttentionRule rule;
  int batches, queries, keys;
  Divisor heads;
  /// The heads of queries that share one of keys, and one of values.
  Divisor key_group, value_group;
  /// The same for queries, which may only repeat; and whether each input has batches of its own.
  Divisor query_group;
  bool has_batches[3];
  /// Whether a block takes an early tile of queries together with a late one, which evens out causal work.
  bool paired;
  /// The keys are split into runs of `steps` tiles.
  Divisor splits;
  int steps;
  Untyped<4> out;
  SplitKeys partials;
  /// Null, or for keys that are not split.
  Untyped<3> log_sum_exp;
};

inline constexpr KernelTemplate warpgroup_attention{"WarpgroupAttention", 1, 4,
                                                    "tegel/ops/attention/hopper_kernel.hpp"};

/// Hopper's kernel, for a positive scale. Each of its `Consumers` warpgroups has 64 queries, and takes the softmax of
/// one tile of scores while the tensor cores weigh the values by the tile before.
template <class T, int Head, int Consumers, int Keys = keys_for(Head, Consumers), bool HasWindow = false>
struct WarpgroupAttention {
  static constexpr KernelId id = warpgroup_attention(dtype_of<T>, Head, Consumers, Keys, HasWindow);
  static constexpr LaunchOptions options{0, attention_blocks(Head, Consumers, Keys), Target::gpu};
  static constexpr int rows = 64 * Consumers;
  /// In rows of a tile.
  static constexpr int room = (226 / attention_blocks(Head, Consumers, Keys) - 1) * 1024 / (2 * Head);
  static constexpr int query_stages = 2 * rows + 4 * Keys <= room ? 2 : 1;
  static constexpr int stages = tegel::min((room - query_stages * rows) / (2 * Keys), 4);
  using Whole = Block<128 * (1 + Consumers)>;
  using QueryTile = SharedTile<T, rows, Head>;
  using KeyTile = SharedTile<T, Keys, Head>;
  using QueryEdge = EdgeLoad<QueryTile, true, 4>;
  using Scores = WarpgroupFragment<float, Keys>;

  /// A tile of queries, and the tiles of keys from `first` up to `end`.
  struct Item {
    int batch, head, split, query, first, end;
  };

  /// Calls f(item) for the block's share. Those of one head run together, and share its keys.
  template <class F>
  TEGEL_FN static void for_my_items(const Whole& blk, const AttentionWork& work, F f) {
    const int count = (work.queries + rows - 1) / rows;
    for (const TilePlace at : PersistentTiles(blk, work.batches * work.heads.value * work.splits.value,
                                              work.paired ? (count + 1) / 2 : count, 1)) {
      auto batch = static_cast<unsigned>(at.batch);
      const auto split = static_cast<int>(work.splits.take(batch));
      const auto head = static_cast<int>(work.heads.take(batch));
      const int late = count - 1 - at.row;
      TEGEL_NO_UNROLL
      for (int i = 0; i < (work.paired && at.row != late ? 2 : 1); ++i) {
        const int query = (i == 0 ? late : at.row) * rows;
        const int first =
            HasWindow ? tegel::clamp(query - work.rule.window, 0, work.keys - 1) / Keys : split * work.steps;
        f(Item{static_cast<int>(batch), head, split, query, first,
               tegel::min((split + 1) * work.steps, work.rule.key_tiles(query + rows, work.keys, Keys))});
      }
    }
  }

  /// TMA is slow to make up rows of zeros, so the last tile moves back to where it has none.
  TEGEL_FN static int first_key(const AttentionWork& work, int tile) {
    return tegel::max(tegel::min(tile * Keys, work.keys - Keys), 0);
  }

  TEGEL_FN void operator()(Whole blk, const AttentionWork& work, TmaSource<QueryTile, 4> query,
                           typename QueryEdge::Edge query_rest, TmaSource<KeyTile, 4> key, TmaSource<KeyTile, 4> value,
                           Pipeline<query_stages, QueryTile> q_ring, Pipeline<stages, KeyTile> k_ring,
                           Pipeline<stages, KeyTile> v_ring) const {
    const AttentionRule& rule = work.rule;

    const auto fetch = [&](Solo me) {
      auto queries = q_ring.producer(me);
      auto keys = k_ring.producer(me);
      auto values = v_ring.producer(me);
      for_my_items(blk, work, [&](const Item& item) {
        const auto at = [&](int input, const Divisor& group, int position) {
          return Coord<4>(work.has_batches[input] ? item.batch : 0, group.quotient(item.head), position, 0);
        };
        // Keys go from last to first, so that only the first scores need a mask. Each comes before the last one's
        // values.
        keys.load(key.window(at(1, work.key_group, first_key(work, item.end - 1))));
        const QueryEdge edge(work.queries - item.query);
        queries.fill(edge.bytes(), [&](const auto& stage, Mbarrier& full) {
          edge.start(me, query, query_rest, at(0, work.query_group, item.query), stage.template get<0>(), full);
        });
        TEGEL_NO_UNROLL
        for (int j = item.end - 1; j >= item.first; --j) {
          if (j > item.first) keys.load(key.window(at(1, work.key_group, (j - 1) * Keys)));
          values.load(value.window(at(2, work.value_group, first_key(work, j))));
        }
      });
    };

    const auto attend = [&](Warpgroup wg) {
      auto queries = q_ring.mma_consumer(wg);
      auto keys = k_ring.mma_consumer(wg);
      auto values = v_ring.mma_consumer(wg);
      const auto narrowed = [](const Scores& scores) { return elementwise([](float x) { return T(x); }, scores); };
      for_my_items(blk, work, [&](const Item& item) {
        const int row = item.query + 64 * wg.number;
        const int end =
            row < work.queries ? tegel::min(item.end, rule.key_tiles(row + 64, work.keys, Keys)) : item.first + 1;
        const auto q = tile<64, Head>(queries.wait(), wg.number, 0);
        TEGEL_NO_UNROLL
        for (int j = item.end; j > end; --j) {
          keys.wait();
          keys.release();
          values.wait();
          values.release();
        }
        RunningSoftmax<Scores> softmax;
        WarpgroupFragment<float, Head> sums{};
        Scores scores;
        const auto hide_early = [&](int key) {
          const int lag = row - rule.window - key;
          if (!HasWindow || lag < -63) return;
          for_each(wg, scores, [&](float& score, int i, int j) {
            if (j < i + lag) score = -NumericLimits<float>::infinity();
          });
        };
        mma_async(wg, q, transposed(keys.wait()), scores, MmaOptions{false});
        wait_mma(wg, scores);
        keys.release();
        if (rule.causal || end * Keys > work.keys)
          rule.mask(wg, scores, row, first_key(work, end - 1), (end - 1) * Keys, work.keys);
        hide_early(first_key(work, end - 1));
        auto decay = softmax.add(wg, scores, rule.factor);
        auto weights = narrowed(scores);
        TEGEL_NO_UNROLL
        for (int j = end - 1; j > item.first; --j) {
          mma_async(wg, q, transposed(keys.wait()), scores, MmaOptions{false});
          sums = elementwise(multiplies{}, sums, decay);  // here it costs no time
          mma_async(wg, weights, values.wait(), sums, MmaOptions{true, true});
          wait_mma<1>(wg, scores);
          keys.release();
          if (Keys % 64 != 0 && rule.causal && j * Keys > row + 1)
            rule.mask(wg, scores, row, (j - 1) * Keys, 0, work.keys);
          hide_early((j - 1) * Keys);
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
        if (work.partials.sums != nullptr) {
          const Index first = (Index{item.batch} * work.heads.value + item.head) * work.queries + row;
          return softmax.keep(wg, sums, work.partials, first, work.queries - row, item.split);
        }
        if (work.log_sum_exp.data != nullptr) {
          const auto all = work.log_sum_exp.as<Tensor<float, Strided<dyn, dyn, dyn>>>();
          tegel::copy(wg, softmax.log_sum_exp(rule.factor), tile<64>(slice(all, item.batch, item.head), row / 64));
        }
        tegel::copy(wg, elementwise(multiplies{}, sums, softmax.reciprocals()),
                    tile<64, Head>(slice(work.out.as<Heads<T>>(), item.batch, item.head), row / 64, 0));
      });
    };

    start_pipelines(blk, Consumers * Warpgroup::threads, q_ring, k_ring, v_ring);
    by_roles(blk, solo<(Consumers == 3 ? 32 : 40)>(fetch), warpgroups<Consumers, (Consumers == 3 ? 160 : 232)>(attend));
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
