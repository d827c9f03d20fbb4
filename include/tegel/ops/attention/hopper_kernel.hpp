#pragma once

#include "tegel/kernel/hopper/pipeline.hpp"
#include "tegel/kernel/hopper/roles.hpp"
#include "tegel/ops/attention/softmax.hpp"
#include "tegel/ops/attention/turns.hpp"
#include "tegel/ops/segments/segments.hpp"
#include "tegel/plan/hopper_kit.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// The most keys of a step whose scores fit the registers, and whose stages fit shared memory.
TEGEL_FN constexpr int keys_for(int head, int consumers) {
  if (consumers == 1) return head <= 128 ? 128 : 64;
  if (consumers == 4) return 64;
  if (consumers == 3) return head <= 64 ? 128 : 96;
  return head <= 160 ? 128 : (head == 192 ? 96 : 80);
}

/// A lone warpgroup with little to do leaves room for a second block.
TEGEL_FN constexpr int attention_blocks(int head, int consumers, int keys) {
  return consumers == 1 && head + keys <= 160 ? 2 : 1;
}

/// Where the keys that a query may see lie: all together, within a `window` of the rule, or in a `cache`.
enum class KeysIn { all, window, cache };

/// Keys with a length for each batch, or in pages, or both. They load in boxes that never cross a page.
struct KeyCache {
  static constexpr int box = 16;
  /// Either may be null. The kernel stays inside its tensors whatever they hold, and checks them on the side.
  Integers lengths{}, pages{};
  Index sequences = 0, pool = 0;
  /// Without pages, it is longer than any sequence.
  Divisor page{};
  /// The most keys of a sequence. 0 for keys that are in no cache.
  int capacity = 0;

  TEGEL_FN int length_of(Index batch) const {
    return lengths.all.data != nullptr ? static_cast<int>(tegel::clamp(lengths(batch), 0, capacity)) : capacity;
  }

  /// The first loads wait for a length and then for a page, so each block asks for those of one sequence at once.
  TEGEL_FN void prefetch_for(const Thread& t) const {
    if (t.block.x >= sequences) return;
    if (lengths.all.data != nullptr && t.number() == 0) prefetch(lengths.address(0, t.block.x), 1);
    if (const Index i = pages.all.shape[1] - 1 - 8 * t.number(); pages.all.data != nullptr && i >= 0)
      prefetch(pages.address(t.block.x, i), 1);
  }

  /// The calling thread takes every so many pages, from number `first` on.
  TEGEL_FN void check(const Thread& t, Index batch, int first, int stride) const {
    if (lengths.all.data != nullptr && first == 0) require_length(t, batch, lengths(batch), capacity);
    for (Index i = first; pages.all.data != nullptr && i * page.value < length_of(batch); i += stride)
      require_page(t, batch, i, pages(batch, i), pool);
  }
};

struct AttentionWork {
  AttentionRule rule;
  /// Each head and split counts as a batch here.
  PlannedTiles items;
  int queries, keys;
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
  KeyCache cache;
};

inline constexpr KernelTemplate warpgroup_attention{"WarpgroupAttention", 1, 4,
                                                    "tegel/ops/attention/hopper_kernel.hpp"};

/// Hopper's kernel, for a positive scale. Each of its `Consumers` warpgroups has 64 queries, and takes the softmax of
/// one tile of scores while the tensor cores weigh the values by the tile before.
template <class T, int Head, int Consumers, int Keys = keys_for(Head, Consumers), int Where = 0>
struct WarpgroupAttention {
  static constexpr KernelId id = warpgroup_attention(dtype_of<T>, Head, Consumers, Keys, Where);
  static constexpr LaunchOptions options{0, attention_blocks(Head, Consumers, Keys), Target::gpu};
  static constexpr bool has_window = KeysIn{Where} == KeysIn::window;
  static constexpr bool has_cache = KeysIn{Where} == KeysIn::cache;
  static constexpr int rows = 64 * Consumers;
  /// In rows of a tile.
  static constexpr int room = (226 / attention_blocks(Head, Consumers, Keys) - 1) * 1024 / (2 * Head);
  static constexpr int query_stages = 2 * rows + 4 * Keys <= room ? 2 : 1;
  static constexpr int stages = tegel::min((room - query_stages * rows) / (2 * Keys), 4);
  using Whole = Block<128 * (1 + Consumers)>;
  using QueryTile = SharedTile<T, rows, Head>;
  using KeyTile = SharedTile<T, Keys, Head>;
  using KeySource = TmaSource<std::conditional_t<has_cache, SharedTile<T, KeyCache::box, 64>, KeyTile>, 4>;
  using QueryEdge = EdgeLoad<QueryTile, true, 4>;
  using Scores = WarpgroupFragment<float, Keys>;

  /// A tile of queries, and the tiles of keys from `first` up to `end`, of which there is at least one.
  struct Item {
    int batch, head, split, query, first, end;
    int keys;
  };

  /// Calls f(item) for the block's share. Those of one head run together, and share its keys.
  template <class F>
  TEGEL_FN static void for_my_items(const Whole& blk, const AttentionWork& work, F f) {
    const int count = (work.queries + rows - 1) / rows;
    for (const TilePlace at : work.items.of(blk)) {
      auto batch = static_cast<unsigned>(at.batch);
      const auto split = static_cast<int>(work.splits.take(batch));
      const auto head = static_cast<int>(work.heads.take(batch));
      const int late = count - 1 - at.row;
      TEGEL_NO_UNROLL
      for (int i = 0; i < (work.paired && at.row != late ? 2 : 1); ++i) {
        const int query = (i == 0 ? late : at.row) * rows;
        const int keys = has_cache ? work.cache.length_of(batch) : work.keys;
        const int tiles = work.rule.key_tiles(query + rows, keys, Keys);
        const int steps = has_cache ? work.splits.quotient(tiles + work.splits.value - 1) : work.steps;
        const int first = has_window ? tegel::clamp(query - work.rule.window, 0, keys - 1) / Keys : split * steps;
        const int end = tegel::min((split + 1) * steps, tiles);
        f(Item{static_cast<int>(batch), head, split, query, first, has_cache ? tegel::max(end, first + 1) : end, keys});
      }
    }
  }

  /// TMA is slow to make up rows of zeros, so the last tile moves back to where it has none.
  TEGEL_FN static int first_key(const AttentionWork& work, int tile) {
    return has_cache ? tile * Keys : tegel::max(tegel::min(tile * Keys, work.keys - Keys), 0);
  }

  using Pages = Array<int, Keys / KeyCache::box>;

  /// Where the boxes of a tile lie, along the first axis. Those outside the sequence lie nowhere, and give zeros.
  TEGEL_FN static Pages pages_of(const KeyCache& cache, const Item& item, int tile) {
    Pages pages;
    unroll<Keys / KeyCache::box>([&](auto i) {
      const auto key = static_cast<unsigned>(tile * Keys + int{i} * KeyCache::box);
      const bool exists = key < static_cast<unsigned>(item.keys);
      pages[i] = exists ? 0 : -1;
      if (exists && cache.pages.all.data != nullptr)
        pages[i] = *cache.pages.address(item.batch, cache.page.quotient(key));
    });
    return pages;
  }

  /// Starts to load the tile at `origin`. A box that the sequence's end would cut moves back, so that nothing past that
  /// end is read.
  template <class Stages>
  TEGEL_FN static void load_cached(const Solo& me, Stages& ring, const KeySource& source, const KeyCache& cache,
                                   const Item& item, const Pages& pages, const Coord<4>& origin) {
    constexpr int box = KeyCache::box;
    const int batch = cache.pages.all.data != nullptr ? 0 : static_cast<int>(origin[0]);
    ring.fill(Keys * Head * sizeof(T), [&](const auto& stage, Mbarrier& full) {
      unroll<Keys / box>([&](auto i) {
        auto key = static_cast<unsigned>(origin[2] + i * box);
        const int back = tegel::max(static_cast<int>(key) + box - item.keys, 0);
        const int start = static_cast<int>(cache.page.take(key)) - back;
        unroll<Head / 64>([&](auto j) {
          load_async(me, source.window({pages[i] | batch, origin[1], start, 64 * j}),
                     tile<box, 64>(stage.template get<0>(), int{i}, int{j}), full);
        });
      });
    });
  }

  /// Hides all but the `count` keys of a tile that `load_cached` brought.
  TEGEL_FN static void hide_uncached(const Warpgroup& wg, Scores& scores, int count) {
    const int whole = count & -KeyCache::box;
    for_each(wg, scores, [&](float& score, int /*row*/, int col) {
      if (col >= whole && (count < 0 || col >= whole + KeyCache::box || col < 2 * whole + KeyCache::box - count))
        score = -NumericLimits<float>::infinity();
    });
  }

  TEGEL_FN void operator()(Whole blk, const AttentionWork& work, TmaSource<QueryTile, 4> query,
                           typename QueryEdge::Edge query_rest, KeySource key, KeySource value,
                           Pipeline<query_stages, QueryTile> q_ring, Pipeline<stages, KeyTile> k_ring,
                           Pipeline<stages, KeyTile> v_ring, Shared<Mbarrier, Consumers> turn_barriers) const {
    const AttentionRule& rule = work.rule;

    const auto fetch = [&](Solo me) {
      auto queries = q_ring.producer(me);
      auto keys = k_ring.producer(me);
      auto values = v_ring.producer(me);
      for_my_items(blk, work, [&](const Item& item) {
        const auto at = [&](int input, const Divisor& group, int position) {
          return Coord<4>(work.has_batches[input] ? item.batch : 0, group.quotient(item.head), position, 0);
        };
        const auto load = [&](auto& ring, const KeySource& source, const Pages& pages, const Coord<4>& origin) {
          if constexpr (has_cache) {
            load_cached(me, ring, source, work.cache, item, pages, origin);
          } else {
            ring.load(source.window(origin));
          }
        };
        // Pages are looked up a step before they are needed.
        const auto look_up = [&](int tile) { return has_cache ? pages_of(work.cache, item, tile) : Pages{}; };
        Pages pages = look_up(item.end - 1), next = look_up(item.end - 2);
        // Keys go from last to first, so that only the first scores need a mask. Each comes before the last one's
        // values.
        load(keys, key, pages, at(1, work.key_group, first_key(work, item.end - 1)));
        const QueryEdge edge(work.queries - item.query);
        queries.fill(edge.bytes(), [&](const auto& stage, Mbarrier& full) {
          edge.start(me, query, query_rest, at(0, work.query_group, item.query), stage.template get<0>(), full);
        });
        TEGEL_NO_UNROLL
        for (int j = item.end - 1; j >= item.first; --j) {
          const Pages later = look_up(j - 2);
          if (j > item.first) load(keys, key, next, at(1, work.key_group, (j - 1) * Keys));
          load(values, value, pages, at(2, work.value_group, first_key(work, j)));
          pages = next, next = later;
        }
      });
    };

    const auto attend = [&](Warpgroup wg) {
      auto queries = q_ring.mma_consumer(wg);
      auto keys = k_ring.mma_consumer(wg);
      auto values = v_ring.mma_consumer(wg);
      Turns<Consumers> turns(wg, turn_barriers);
      const auto narrowed = [](const Scores& scores) { return elementwise([](float x) { return T(x); }, scores); };
      for_my_items(blk, work, [&](const Item& item) {
        const int row = item.query + 64 * wg.number;
        const int reach = has_cache ? item.end : tegel::min(item.end, rule.key_tiles(row + 64, work.keys, Keys));
        const int end = row < work.queries ? reach : item.first + 1;
        const auto q = tile<64, Head>(queries.wait(), wg.number, 0);
        TEGEL_NO_UNROLL
        for (int j = item.end; j > end; --j) {
          turns.take([] {});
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
          if (!has_window || lag < -63) return;
          for_each(wg, scores, [&](float& score, int i, int j) {
            if (j < i + lag) score = -NumericLimits<float>::infinity();
          });
        };
        const auto last_keys = keys.wait();
        turns.take([&] { mma_async(wg, q, transposed(last_keys), scores, MmaOptions{false}); });
        wait_mma(wg, scores);
        keys.release();
        if constexpr (has_cache) {
          if (end * Keys > item.keys) hide_uncached(wg, scores, item.keys - (end - 1) * Keys);
        } else if (rule.causal || end * Keys > work.keys) {
          rule.mask(wg, scores, row, first_key(work, end - 1), (end - 1) * Keys, work.keys);
        }
        hide_early(first_key(work, end - 1));
        auto decay = softmax.add(wg, scores, rule.factor);
        auto weights = narrowed(scores);
        TEGEL_NO_UNROLL
        for (int j = end - 1; j > item.first; --j) {
          const auto next_keys = keys.wait();
          turns.take([&] {
            mma_async(wg, q, transposed(next_keys), scores, MmaOptions{false});
            sums = elementwise(multiplies{}, sums, decay);  // here it costs no time
            mma_async(wg, weights, values.wait(), sums, MmaOptions{true, true});
          });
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
        softmax.finish(wg);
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

    if constexpr (has_cache) work.cache.prefetch_for(thread_of(blk));
    Turns<Consumers>::prepare(blk, turn_barriers);
    start_pipelines(blk, Consumers * Warpgroup::threads, q_ring, k_ring, v_ring);
    constexpr int registers = Consumers == 4 ? 112 : (Consumers == 3 ? 160 : 232);
    by_roles(blk, solo<(Consumers > 2 ? 32 : 40)>(fetch), warpgroups<Consumers, registers>(attend));
    if constexpr (has_cache) {
      // Three of the producer's warps get here at once.
      const Thread t = thread_of(blk);
      for (Index batch = blk.index.x; t.warp() > 0 && t.warp() < 4 && batch < work.cache.sequences;
           batch += blk.grid_size.x)
        work.cache.check(t, batch, t.number() - warp_size, 3 * warp_size);
    }
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
