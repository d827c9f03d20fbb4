#pragma once

#include "tegel/kernel/hopper/persistent.hpp"
#include "tegel/kernel/hopper/pipeline.hpp"
#include "tegel/kernel/hopper/roles.hpp"
#include "tegel/ops/attention/tiled_kernels.hpp"
#include "tegel/plan/hopper_kit.hpp"

// Hopper's gradient of attention, in five products where the tile kernels need seven. A block has a tile of keys, and
// adds what they give to the queries' gradient to floats in memory. One kernel comes before it, and one after.
namespace TEGEL_NAMESPACE::ops::detail {

/// The floats in which the queries' gradient is summed. For each head, and each 64 of its features, they have runs of 8
/// queries for one feature after another: so a warp writes its share of a product with no bank conflict.
struct QuerySums {
  static constexpr int features = 64, run = 8, line = 256;
  float* data;
  /// Those of a head, in whole tiles.
  Index queries;
};

TEGEL_FN constexpr int starting_rows(int head) { return 4096 / head; }

inline constexpr KernelTemplate start_gradient{"StartGradient", 1, 1,
                                               "tegel/ops/attention/hopper_gradient_kernels.hpp"};

/// Clears the sums, and gives each query two `lines`: what to take off its scores times log2(e), and its delta. x
/// counts tiles of queries, y heads and z batches.
template <class T, int Head>
struct StartGradient {
  static constexpr KernelId id = start_gradient(dtype_of<T>, Head);
  static constexpr LaunchOptions options{.target = Target::gpu};
  static constexpr int rows = starting_rows(Head);

  TEGEL_FN void operator()(Block<128> blk, const AttentionGradientWork& work, const Untyped<4>& grad_out, float* lines,
                           const QuerySums& sums) const {
    using Rows = Fragment<float, rows, Head, 128, Spread<4, 4, 1, 8>>;
    const auto heads = [&](const Untyped<4>& all) {
      const auto mine = slice(all.as<Heads<const T>>(), blk.index.z, blk.index.y);
      return load<typename Rows::template With<T>>(blk, tile<rows, Head>(mine, blk.index.x, 0), tegel::fill(0));
    };
    const auto line = [&](const Untyped<3>& all, float outside) {
      const auto mine = slice(all.as<Tensor<const float, Strided<dyn, dyn, dyn>>>(), blk.index.z, blk.index.y);
      return load<PerRow<float, Rows>>(blk, tile<rows>(mine, blk.index.x), tegel::fill(outside));
    };
    constexpr float infinity = NumericLimits<float>::infinity();
    const auto log_sum_exp = line(work.log_sum_exp, -infinity);
    const auto out = heads(work.out), grads = heads(grad_out);
    auto deltas = reduce_rows(blk, convert<float>(out) * convert<float>(grads));
    if (work.grad_log_sum_exp.data != nullptr) deltas -= line(work.grad_log_sum_exp, 0);
    const Index head = blk.index.z * blk.grid_size.y + blk.index.y;
    const auto mine = view(lines + 2 * head * sums.queries, 2, sums.queries);
    tegel::copy(blk, elementwise([](float x) { return x == -infinity ? infinity : x * log2_e; }, log_sum_exp),
                tile<rows>(slice(mine, 0), blk.index.x));
    tegel::copy(blk, deltas, tile<rows>(slice(mine, 1), blk.index.x));
    const Index count = sums.queries * Head;
    tegel::copy(blk, Fragment<float, 1, rows * Head, 128, Spread<1, 1, 1, 4>>{},
                tile<1, rows * Head>(view(sums.data + head * count, 1, count), 0, blk.index.x));
  }
};

inline constexpr KernelTemplate finish_gradient{"FinishGradient", 1, 0,
                                                "tegel/ops/attention/hopper_gradient_kernels.hpp"};

/// A thread has two runs of the sums. x counts features, y pairs of runs, and z the heads of all batches.
template <class T>
struct FinishGradient {
  static constexpr KernelId id = finish_gradient(dtype_of<T>);
  static constexpr LaunchOptions options{.target = Target::gpu};
  static constexpr int rows = 2 * QuerySums::run;

  TEGEL_FN void operator()(Thread t, const QuerySums& sums, int parts, float scale, const Divisor& heads,
                           const Untyped<4>& grad_query) const {
    constexpr int features = QuerySums::features, run = QuerySums::run;
    const auto feature = static_cast<unsigned>(t.global.x);
    const Index first = t.global.y * rows;
    const float* const from = sums.data +
                              ((t.global.z * parts + feature / features) * sums.queries + first) * features +
                              feature % features * run;
    Array<float, 4> values[rows / 4];
    unroll<rows / 4>([&](auto i) { values[i] = load_run<float, 4>(from + i / 2 * features * run + i % 2 * 4); });
    auto batch = static_cast<unsigned>(t.global.z);
    const unsigned head = heads.take(batch);
    T* const to = &grad_query.as<Heads<T>>()(batch, head, first, feature);
    const auto count = static_cast<int>(grad_query.shape[2] - first);
    unroll<rows>([&](auto i) {
      if (int{i} < count) to[i * grad_query.strides[2]] = T(values[i / 4][i % 4] * scale);
    });
  }
};

inline constexpr KernelTemplate sum_heads{"SumHeads", 1, 0, "tegel/ops/attention/hopper_gradient_kernels.hpp"};

/// Adds up the gradients that the splits of a group of query heads give to its keys or values. x counts features, y
/// positions, and z the heads of all batches.
template <class T>
struct SumHeads {
  static constexpr KernelId id = sum_heads(dtype_of<T>);
  static constexpr LaunchOptions options{.target = Target::gpu};

  TEGEL_FN void operator()(Thread t, const Untyped<4>& parts, int splits, const Divisor& heads,
                           const Untyped<4>& out) const {
    auto batch = static_cast<unsigned>(t.global.z);
    const Index head = heads.take(batch);
    const T* const first = &parts.as<Heads<const T>>()(batch, head * splits, t.global.y, t.global.x);
    float sum = 0;
    for (int i = 0; i < splits; ++i) sum += static_cast<float>(first[i * parts.strides[1]]);
    out.as<Heads<T>>()(batch, head, t.global.y, t.global.x) = T(sum);
  }
};

struct WarpgroupGradientWork {
  int batches, queries, keys;
  /// Those of the keys' gradient, which has `splits` for each head of keys; and how many of the query's share each.
  Divisor heads, splits;
  int group;
  /// The bounds on a key's position less a query's.
  int least, most;
  /// Whether a block takes an early tile of keys together with a late one, which evens out causal work.
  bool paired;
  float scale;
  Untyped<4> grad_key, grad_value;
};

inline constexpr int gradient_keys = 128;
/// The queries of a step: as many as the registers hold.
TEGEL_FN constexpr int gradient_queries(int head) { return 8192 / head; }

inline constexpr KernelTemplate warpgroup_gradient{"WarpgroupGradient", 1, 1,
                                                   "tegel/ops/attention/hopper_gradient_kernels.hpp"};

/// For heads of 64 or 128. Each of two warpgroups has 64 keys, as the rows of its scores. They meet once in a step, in
/// the gradient of those scores, from which each finds half of the queries' gradient.
template <class T, int Head>
struct WarpgroupGradient {
  static constexpr KernelId id = warpgroup_gradient(dtype_of<T>, Head);
  static constexpr LaunchOptions options{0, 1, Target::gpu};
  static constexpr int width = gradient_queries(Head);
  /// A warpgroup's half of a step's gradient has one part of 64 features, and so many `cols` of queries.
  static constexpr int parts = Head / QuerySums::features;
  static constexpr int cols = width * parts / 2;
  static constexpr int stages = Head > 64 ? 3 : 2;
  static constexpr int staged_lines = QuerySums::features * cols / QuerySums::line;
  using KeyTile = SharedTile<T, gradient_keys, Head>;
  using QueryTile = SharedTile<T, width, Head>;
  using LineTile = Shared<float, 2, width>;
  using Staged = Shared<float, staged_lines, QuerySums::line>;
  using InRuns =
      Layout<Axis<QuerySums::features, QuerySums::run>,
             Layout<Axis<QuerySums::run, 1>, Axis<cols / QuerySums::run, QuerySums::features * QuerySums::run>>>;
  using Scores = WarpgroupFragment<float, width>;

  /// A tile of keys, and the tiles of queries from `first` up to `end` that see some of it.
  struct Item {
    int batch, head, key, first, end;
  };

  /// Calls f(item) for the block's share. Those of one head run together, and share its queries.
  template <class F>
  TEGEL_FN static void for_my_items(const Block<384>& blk, const WarpgroupGradientWork& work, F f) {
    const int count = (work.keys + gradient_keys - 1) / gradient_keys;
    for (const TilePlace at :
         PersistentTiles(blk, work.batches * work.heads.value, work.paired ? (count + 1) / 2 : count, 1)) {
      auto batch = static_cast<unsigned>(at.batch);
      const auto head = static_cast<int>(work.heads.take(batch));
      const int late = count - 1 - at.row;
      TEGEL_NO_UNROLL
      for (int i = 0; i < (work.paired && at.row != late ? 2 : 1); ++i) {
        const int key = (i == 0 ? at.row : late) * gradient_keys;
        const int low = tegel::max(key - work.most, 0);
        const int high = tegel::min(key + gradient_keys - 1 - work.least, work.queries - 1);
        f(Item{static_cast<int>(batch), head, key, low / width, high < low ? 0 : high / width + 1});
      }
    }
  }

  /// For the scores that start at (key, query).
  TEGEL_FN static void hide(const Warpgroup& wg, const WarpgroupGradientWork& work, Scores& scores, int key,
                            int query) {
    const int least = work.least - (key - query), most = work.most - (key - query), rows = work.keys - key;
    if (least <= 1 - width && most >= 63 && rows >= 64) return;
    for_each(wg, scores, [&](float& score, int row, int col) {
      if (col < (row < rows ? row - most : width) || col > row - least) score = -NumericLimits<float>::infinity();
    });
  }

  TEGEL_FN void operator()(Block<384> blk, const WarpgroupGradientWork& work, TmaSource<QueryTile, 4> query,
                           TmaSource<QueryTile, 4> grad_out, TmaSource<KeyTile, 4> key, TmaSource<KeyTile, 4> value,
                           TmaSource<LineTile, 4> lines, TmaTarget<Staged, 4> query_sums,
                           SharedTile<T, 2 * gradient_keys, width> slopes,
                           Shared<float, 2, staged_lines, QuerySums::line> staging,
                           Pipeline<1, KeyTile, KeyTile> k_ring, Pipeline<stages, LineTile> line_ring,
                           Shared<Mbarrier, 1> met, Pipeline<stages, QueryTile, QueryTile> q_ring) const {
    const auto fetch = [&](Solo me) {
      auto keys = k_ring.producer(me);
      auto queries = q_ring.producer(me);
      auto numbers = line_ring.producer(me);
      for_my_items(blk, work, [&](const Item& item) {
        const Coord<4> mine(item.batch, work.splits.quotient(item.head), item.key, 0);
        keys.load(key.window(mine), value.window(mine));
        TEGEL_NO_UNROLL
        for (int head = item.head * work.group; head < (item.head + 1) * work.group; ++head) {
          TEGEL_NO_UNROLL
          for (int i = item.first; i < item.end; ++i) {
            numbers.load(lines.tile(item.batch, head, 0, i));
            queries.load(query.tile(item.batch, head, i, 0), grad_out.tile(item.batch, head, i, 0));
          }
        }
      });
    };

    const auto differentiate = [&](Warpgroup wg) {
      auto keys = k_ring.mma_consumer(wg);
      auto queries = q_ring.mma_consumer(wg);
      auto numbers = line_ring.mma_consumer(wg);  // each step has a fence anyway
      const int part = parts > 1 ? wg.number : 0, half = parts > 1 ? 0 : wg.number;
      const auto staged = slice(staging, wg.number);
      const float factor = work.scale * log2_e;
      int phase = 0;
      for_my_items(blk, work, [&](const Item& item) {
        const auto held = keys.wait();
        const auto all_keys = held.template get<0>();
        const auto k = tile<64, Head>(all_keys, wg.number, 0), v = tile<64, Head>(held.template get<1>(), wg.number, 0);
        const int row = item.key + 64 * wg.number;
        WarpgroupFragment<float, Head> key_sums{}, value_sums{};
        const int steps = tegel::max(item.end - item.first, 0) * work.group;
        TEGEL_NO_UNROLL
        for (int step = 0, head = item.head * work.group, i = item.first; step < steps; ++step) {
          const auto stage = queries.wait();
          const auto q = stage.template get<0>(), grads = stage.template get<1>();
          Scores scores{}, slope{};
          mma_async(wg, k, transposed(q), scores, MmaOptions{false});
          mma_async(wg, v, transposed(grads), slope, MmaOptions{false});
          const auto line = [&, both = numbers.wait()](int number) {
            return load<PerCol<float, Scores>>(wg, slice(both, number));
          };
          wait_mma<1>(wg, scores);
          hide(wg, work, scores, row, i * width);
          scores = elementwise([=](float score, float offset) { return fast_exp2(fma(score, factor, -offset)); },
                               scores, line(0));
          wait_mma(wg, slope);
          const auto gradient = elementwise([](float weight, float x, float delta) { return T(weight * (x - delta)); },
                                            scores, slope, line(1));
          const auto weights = elementwise([](float weight) { return T(weight); }, scores);
          mma_async(wg, weights, grads, value_sums, MmaOptions{true, true});
          stage_columns<0>(wg, gradient, tile<64, width>(slopes, 2 * phase + wg.number, 0));
          wait_stores(wg);
          fence_async(wg);
          arrive(wg, met(0));
          numbers.release();
          wait_phase(wg, met(0), phase);
          WarpgroupFragment<float, cols> share{};
          mma_async(wg, transposed(tile<gradient_keys, 64>(all_keys, 0, part)),
                    tile<gradient_keys, cols>(slopes, phase, half), share, MmaOptions{false});
          mma_async(wg, gradient, q, key_sums, MmaOptions{true, true});
          wait_mma<1>(wg, share);
          tegel::copy(wg, share, Tensor<float, InRuns, 16>(staged.data(), InRuns{}));
          fence_async(wg);
          wg.barrier();
          add_async(wg, staged, query_sums.tile(item.batch, head * parts + part, i * (width / cols) + half, 0));
          wait_mma(wg);
          queries.release();
          phase ^= 1;
          if (++i == item.end) i = item.first, ++head;
        }
        wait_mma(wg, key_sums, value_sums);
        keys.release();
        const auto mine = [&](const Untyped<4>& all) {
          return tile<64, Head>(slice(all.as<Heads<T>>(), item.batch, item.head), row / 64, 0);
        };
        tegel::copy(wg, value_sums, mine(work.grad_value));
        tegel::copy(wg, key_sums * work.scale, mine(work.grad_key));
      });
      wait_stores(wg);
    };

    init_barrier(blk, met(0), 2 * Warpgroup::threads);
    start_pipelines(blk, 2 * Warpgroup::threads, k_ring, line_ring, q_ring);
    by_roles(blk, solo<24>(fetch), warpgroups<2, 240>(differentiate));
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
