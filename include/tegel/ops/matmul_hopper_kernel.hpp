#pragma once

#include "tegel/kernel/fragment/lines.hpp"
#include "tegel/kernel/hopper/persistent.hpp"
#include "tegel/kernel/hopper/pipeline.hpp"
#include "tegel/kernel/hopper/roles.hpp"
#include "tegel/ops/matmul_hopper_results.hpp"
#include "tegel/tensor/slice.hpp"

namespace TEGEL_NAMESPACE::detail {

/// A float is split into three bf16, held in three planes: x = x0 + x1 / 2^7 + x2 / 2^16. The factors keep the lowest
/// bits of a subnormal, and let no part overflow.
TEGEL_FN constexpr float plane_weight(int plane) { return plane == 0 ? 1.0F : (plane == 1 ? 0x1p-7F : 0x1p-16F); }

/// Of the nine products of planes, the six that reach a float's last bit, smallest first. One plane has the last alone.
inline constexpr int split_terms = 6;
TEGEL_FN constexpr int left_plane(int term) { return 0x001012 >> 4 * term & 15; }
TEGEL_FN constexpr int right_plane(int term) { return 0x010210 >> 4 * term & 15; }

/// The shape of a block's work: a Rows x Cols tile of c, for which `Shares` blocks load b together. Tensor cores drop
/// low bits as they sum, fp8's most; with `Folds` their sums are added to true floats after every 128 values of k.
/// `Nanoseconds` is what one step of k takes on an H200 whose multiprocessors are all busy.
template <Index Rows, Index Cols, int Stages, int Shares, int Nanoseconds, bool Folds = false>
struct WarpgroupTiling {
  static constexpr Index rows = Rows;
  static constexpr Index cols = Cols;
  static constexpr int consumers = Rows / 64;
  static constexpr int stages = Stages;
  static constexpr int shares = Shares;
  static constexpr int nanoseconds = Nanoseconds;
  static constexpr bool folds = Folds;
};

/// Hopper's kernel. Each operand has the axes (plane, batch, line, along the line).
template <class T, class Tiles, bool ARows, bool BRows, class Out, class Epilogue>
struct WarpgroupMatmul {
  static constexpr Index depth = 128 / sizeof(T);
  /// A row of the staging tile has 256 bytes, where the pipeline leaves room for that.
  static constexpr Index staged_bytes = (Tiles::rows + Tiles::cols) * Tiles::stages > 1536 ? 128 : 256;
  static constexpr Index staged_cols = min(Tiles::cols & -Tiles::cols, staged_bytes / Index{sizeof(Out)});
  using ATile = SharedTile<T, ARows ? Tiles::rows : depth, ARows ? depth : Tiles::rows>;
  using BTile = SharedTile<T, BRows ? depth : Tiles::cols, BRows ? Tiles::cols : depth>;
  using CMap = TmaTarget<SharedTile<Out, 64, staged_cols>, 3>;
  using Sums = WarpgroupFragment<float, Tiles::cols>;

  template <bool AsItIs, class V>
  TEGEL_FN static auto oriented(const V& t) {
    if constexpr (AsItIs) {
      return t;
    } else {
      return transposed(t);
    }
  }

  /// sums = the product of the next `count` stages, for count > 0.
  template <class Stages>
  TEGEL_FN static void multiply(const Warpgroup& wg, Stages& stages, int count, Sums& sums) {
    TEGEL_NO_UNROLL
    for (int step = 0; step < count; ++step) {
      const auto [a, b] = stages.wait();
      mma_async(wg, tile<64, depth>(oriented<ARows>(a), wg.number, 0), oriented<BRows>(b), sums, MmaOptions{step > 0});
      wait_mma<1>(wg);
      if (step > 0) stages.release();
    }
    wait_mma(wg, sums);
    stages.release();
  }

  template <class Stages>
  TEGEL_FN static Sums product(const Warpgroup& wg, Stages& stages, int first_term, int count) {
    Sums sums;
    if constexpr (Tiles::folds) {
      Sums total{};
      TEGEL_NO_UNROLL
      for (int term = first_term; term < split_terms; ++term) {
        const float weight = plane_weight(left_plane(term)) * plane_weight(right_plane(term));
        const int period = term + 1 < split_terms ? count : int{128 / depth};
        TEGEL_NO_UNROLL
        for (int left = count; left > 0; left -= period) {
          multiply(wg, stages, min(left, period), sums);
          total = elementwise([=](float before, float sum) { return before + weight * sum; }, total, sums);
        }
      }
      return total;
    } else {
      multiply(wg, stages, count, sums);
      return sums;
    }
  }

  /// `c` is empty where TMA cannot store to it.
  TEGEL_FN void operator()(Block<128 * (1 + Tiles::consumers)> blk, TmaSource<ATile, 4> a,
                           TmaSource<BTile, 4, Tiles::shares> b, CMap c, const Results<Out, Epilogue>& results,
                           SharedTile<Out, Tiles::rows, staged_cols> staging,
                           Pipeline<Tiles::stages, ATile, BTile> pipeline) const {
    const int parts = Tiles::shares > 1 ? 1 : results.parts;
    const PersistentTiles tiles(blk, results.c.extent(0) * parts, a.tile_count(ARows ? 2 : 3),
                                b.tile_count(BRows ? 3 : 2));
    const auto steps = static_cast<int>(a.tile_count(ARows ? 3 : 2));
    const auto first_step = [&](int part) { return part * (steps / parts) + min(part, steps % parts); };
    const int first_term = Tiles::folds && a.extent(0) > 1 ? 0 : split_terms - 1;

    const auto fetch = [&](Solo me) {
      auto stages = pipeline.producer(me);
      for (const TilePlace at : tiles) {
        const int a_batch = a.extent(1) > 1 ? at.batch / parts : 0;
        const int b_batch = b.extent(1) > 1 ? at.batch / parts : 0;
        for (int term = first_term; term < split_terms; ++term) {
          TEGEL_NO_UNROLL
          for (int k = first_step(at.batch % parts), end = first_step(at.batch % parts + 1); k < end; ++k) {
            stages.load(a.tile(left_plane(term), a_batch, ARows ? at.row : k, ARows ? k : at.row),
                        b.tile(right_plane(term), b_batch, BRows ? k : at.col, BRows ? at.col : k));
          }
        }
      }
    };

    const auto consume = [&](Warpgroup wg) {
      auto stages = pipeline.mma_consumer(wg);
      for (const TilePlace at : tiles) {
        Sums sums = product(wg, stages, first_term, first_step(at.batch % parts + 1) - first_step(at.batch % parts));
        const int row = Tiles::consumers * at.row + wg.number;
        if (parts > 1) {
          copy(wg, sums, tile<64, Tiles::cols>(slice(results.partials, at.batch), row, at.col));
          continue;
        }
        const auto matrix = slice(results.c, at.batch);
        if constexpr (!std::is_same_v<Epilogue, NoEpilogue>) {
          const auto finished = [&](float sum, Index i, Index j) { return results.finished(sum, at.batch, i, j); };
          finish_tile(wg, finished, sums, tile<64, Tiles::cols>(matrix, row, at.col), 0, row, at.col);
        }
        const auto mine = tile<64, staged_cols>(staging, wg.number, 0);
        if (c.extent(0) == 0) {
          store_by_threads(wg, sums, mine, matrix, row, at.col);
        } else {
          store_async(wg, sums, c.tile(at.batch, row, at.col * (Tiles::cols / staged_cols)), mine);
        }
      }
      if (c.extent(0) > 0) wait_stores(wg);
    };

    start_pipelines(blk, Tiles::consumers * Warpgroup::threads, pipeline);
    by_roles(blk, solo<40>(fetch), warpgroups<Tiles::consumers, 232>(consume));
    if constexpr (Tiles::shares > 1) Cluster(blk).barrier();
  }
};

}  // namespace TEGEL_NAMESPACE::detail
