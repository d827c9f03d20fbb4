#pragma once

#include "tegel/kernel/copy/copy.hpp"
#include "tegel/kernel/fragment/elementwise.hpp"
#include "tegel/kernel/hopper/persistent.hpp"
#include "tegel/kernel/hopper/pipeline.hpp"
#include "tegel/kernel/hopper/roles.hpp"
#include "tegel/ops/matmul/hopper_results.hpp"
#include "tegel/ops/matmul/repack_kernel.hpp"
#include "tegel/tensor/slice.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// Of the nine products of planes, the six that reach a float's last bit, smallest first. One plane has the last alone.
inline constexpr int split_terms = 6;
TEGEL_FN constexpr int left_plane(int term) { return 0x001012 >> 4 * term & 15; }
TEGEL_FN constexpr int right_plane(int term) { return 0x010210 >> 4 * term & 15; }

/// The shape of a block's work: a tile of c, for which `multicast` blocks load b together. Tensor cores drop low bits
/// as they sum, fp8's most; where a tiling `folds`, their sums are added to true floats after every 128 values of k.
struct WarpgroupTiling {
  int rows, cols, stages;
  int multicast = 1;
  bool folds = false;
  /// What one step of k takes on an H200 whose multiprocessors are all busy. To measure it, force the tiling on a large
  /// product, and divide the time by the steps that one block takes.
  int nanoseconds;
};

/// The thin ones take the transpose of a product with few rows.
enum WarpgroupTiles { wide, medium, narrow, low, thin, paired_folding, folding, thin_folding };

inline constexpr WarpgroupTiling warpgroup_tilings[] = {
    {.rows = 128, .cols = 256, .stages = 4, .multicast = 2, .nanoseconds = 640},
    {.rows = 128, .cols = 192, .stages = 5, .multicast = 2, .nanoseconds = 490},
    {.rows = 128, .cols = 128, .stages = 6, .nanoseconds = 360},
    {.rows = 64, .cols = 128, .stages = 8, .nanoseconds = 220},
    {.rows = 64, .cols = 16, .stages = 16, .nanoseconds = 175},
    {.rows = 128, .cols = 128, .stages = 6, .multicast = 2, .folds = true, .nanoseconds = 370},
    {.rows = 128, .cols = 128, .stages = 6, .folds = true, .nanoseconds = 400},
    {.rows = 64, .cols = 16, .stages = 16, .folds = true, .nanoseconds = 175}};

/// A tiling's members as constants, which nvcc lets kernels use.
template <int Number>
struct WarpgroupTilingAt {
  static constexpr Index rows = warpgroup_tilings[Number].rows;
  static constexpr Index cols = warpgroup_tilings[Number].cols;
  static constexpr int consumers = rows / 64;
  static constexpr int stages = warpgroup_tilings[Number].stages;
  static constexpr int multicast = warpgroup_tilings[Number].multicast;
  static constexpr bool folds = warpgroup_tilings[Number].folds;
};

inline constexpr KernelTemplate warpgroup_matmul{"WarpgroupMatmul", 2, 3, "tegel/ops/matmul/hopper_kernel.hpp"};

/// Hopper's kernel. Each operand has the axes (plane, batch, line, along the line).
template <class T, class Out, int Number, bool ARows, bool BRows, class Epilogue = NoEpilogue>
struct WarpgroupMatmul {
  static constexpr KernelId id = warpgroup_matmul(dtype_of<T>, dtype_of<Out>, Number, ARows, BRows);
  static constexpr LaunchOptions options{0, 1, Target::gpu};
  using Tiles = WarpgroupTilingAt<Number>;
  static constexpr Index depth = 128 / sizeof(T);
  /// A row of the staging tile has 256 bytes, where the pipeline leaves room for that.
  static constexpr Index staged_bytes = (Tiles::rows + Tiles::cols) * Tiles::stages > 1536 ? 128 : 256;
  static constexpr Index staged_cols = min(Tiles::cols & -Tiles::cols, staged_bytes / Index{sizeof(Out)});
  using ATile = SharedTile<T, ARows ? Tiles::rows : depth, ARows ? depth : Tiles::rows>;
  using BTile = SharedTile<T, BRows ? depth : Tiles::cols, BRows ? Tiles::cols : depth>;
  using CMap = TmaTarget<SharedTile<Out, 64, staged_cols>, 3>;
  using Sums = WarpgroupFragment<float, Tiles::cols>;

  Epilogue epilogue;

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
    Sums sums{};  // or ptxas 12.6 finishes each product before it starts the next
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
                           TmaSource<BTile, 4, Tiles::multicast> b, CMap c, const Results& results,
                           SharedTile<Out, Tiles::rows, staged_cols> staging,
                           Pipeline<Tiles::stages, ATile, BTile> pipeline) const {
    const int splits = Tiles::multicast > 1 ? 1 : results.splits;
    const PersistentTiles tiles(blk, results.c.shape[0] * splits, a.tile_count(ARows ? 2 : 3),
                                b.tile_count(BRows ? 3 : 2));
    const auto steps = static_cast<int>(a.tile_count(ARows ? 3 : 2));
    const auto first_step = [&](int split) { return split * (steps / splits) + min(split, steps % splits); };
    const int first_term = Tiles::folds && a.extent(0) > 1 ? 0 : split_terms - 1;

    const auto fetch = [&](Solo me) {
      auto stages = pipeline.producer(me);
      for (const TilePlace at : tiles) {
        const int a_batch = a.extent(1) > 1 ? at.batch / splits : 0;
        const int b_batch = b.extent(1) > 1 ? at.batch / splits : 0;
        for (int term = first_term; term < split_terms; ++term) {
          TEGEL_NO_UNROLL
          for (int k = first_step(at.batch % splits), end = first_step(at.batch % splits + 1); k < end; ++k) {
            stages.load(a.tile(left_plane(term), a_batch, ARows ? at.row : k, ARows ? k : at.row),
                        b.tile(right_plane(term), b_batch, BRows ? k : at.col, BRows ? at.col : k));
          }
        }
      }
    };

    const auto consume = [&](Warpgroup wg) {
      auto stages = pipeline.mma_consumer(wg);
      for (const TilePlace at : tiles) {
        Sums sums = product(wg, stages, first_term, first_step(at.batch % splits + 1) - first_step(at.batch % splits));
        const int row = Tiles::consumers * at.row + wg.number;
        if (splits > 1) {
          tegel::copy(wg, sums, tile<64, Tiles::cols>(slice(results.sums(), at.batch), row, at.col));
          continue;
        }
        const auto matrix = slice(results.target<Out>(), at.batch);
        if constexpr (!std::is_same_v<Epilogue, NoEpilogue>) {
          const auto finished = [&](float sum, Index i, Index j) {
            return results.finished(epilogue, sum, at.batch, i, j);
          };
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
    if constexpr (Tiles::multicast > 1) Cluster(blk).barrier();
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
