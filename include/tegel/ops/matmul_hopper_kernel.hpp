#pragma once

#include "tegel/kernel/fragment_lines.hpp"
#include "tegel/kernel/persistent.hpp"
#include "tegel/kernel/pipeline.hpp"
#include "tegel/kernel/roles.hpp"
#include "tegel/kernel/store_fragment_async.hpp"
#include "tegel/ops/matmul_operands.hpp"
#include "tegel/tensor/slice.hpp"

namespace TEGEL_NAMESPACE::detail {

/// A float is split into three bf16, held in three planes: x = x0 + x1 / 2^7 + x2 / 2^16. The factors keep the lowest
/// bits of a subnormal, and let no part overflow.
TEGEL_FN constexpr float plane_weight(int plane) { return plane == 0 ? 1.0F : (plane == 1 ? 0x1p-7F : 0x1p-16F); }

/// Of the nine products of planes, the six that reach a float's last bit, smallest first. One plane has the last alone.
inline constexpr int split_terms = 6;
TEGEL_FN constexpr int left_plane(int term) { return 0x001012 >> 4 * term & 15; }
TEGEL_FN constexpr int right_plane(int term) { return 0x010210 >> 4 * term & 15; }

/// The shape of a block's work: a 128 x Cols tile of c, for which `Shares` blocks load b together. Tensor cores drop
/// low bits as they sum, fp8's most; with `Folds` their sums are added to true floats after every 128 values of k.
template <Index Cols, int Stages, int Shares, bool Folds>
struct WarpgroupTiling {
  static constexpr Index rows = 128;
  static constexpr Index cols = Cols;
  static constexpr int stages = Stages;
  static constexpr int shares = Shares;
  static constexpr bool folds = Folds;
};

/// Where the sums go. With k cut into `parts`, they go to `partials` first, at batch * parts + part.
template <class Out, class Epilogue>
struct Results {
  Tensor<Out, Strided<dyn, dyn, dyn>> c;
  Tensor<float, RowMajor<dyn, dyn, dyn>> partials;
  int parts;
  Index first_batch;
  Epilogue epilogue;
};

/// Adds the parts up, in order.
struct SumParts {
  template <class R>
  TEGEL_FN void operator()(Thread t, const R& results) const {
    const auto [col, row, batch] = t.global;
    float sum = 0;
    for (int part = 0; part < results.parts; ++part) sum += results.partials(batch * results.parts + part, row, col);
    results.c(batch, row, col) = element_as<typename decltype(results.c)::value_type>(
        finished(results.epilogue, sum, results.first_batch + batch, row, col));
  }
};

/// Hopper's kernel. Each operand has the axes (plane, batch, line, along the line).
template <class T, class Tiles, bool ARows, bool BRows, class Out, class Epilogue>
struct WarpgroupMatmul {
  static constexpr Index depth = 128 / sizeof(T);
  static constexpr Index staged_cols = Tiles::cols * sizeof(Out) < 256 ? Tiles::cols : 256 / sizeof(Out);
  using ATile = std::conditional_t<ARows, SharedTile<T, 128, depth>, SharedTile<T, depth, 128>>;
  using BTile = std::conditional_t<BRows, SharedTile<T, depth, Tiles::cols>, SharedTile<T, Tiles::cols, depth>>;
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
      mma_async(wg, tile<64, depth>(oriented<ARows>(a), wg.number, 0), oriented<BRows>(b), sums, step > 0);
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
  TEGEL_FN void operator()(Block<384> blk, TmaSource<ATile, 4> a, TmaSource<BTile, 4, Tiles::shares> b, CMap c,
                           const Results<Out, Epilogue>& results, SharedTile<Out, 128, staged_cols> staging,
                           Pipeline<Tiles::stages, ATile, BTile> pipeline) const {
    const int parts = Tiles::shares > 1 ? 1 : results.parts;
    const PersistentTiles tiles(blk, a.tiles(ARows ? 2 : 3), b.tiles(BRows ? 3 : 2), results.c.extent(0) * parts);
    const auto steps = static_cast<int>(a.tiles(ARows ? 3 : 2));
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
        const int row = 2 * at.row + wg.number;
        if (parts > 1) {
          copy(wg, sums, tile<64, Tiles::cols>(slice(results.partials, at.batch), row, at.col));
          continue;
        }
        const auto target = tile<64, Tiles::cols>(slice(results.c, at.batch), row, at.col);
        finish_tile(wg, results.epilogue, sums, target, results.first_batch + at.batch, row, at.col);
        if (c.extent(0) == 0) {
          copy(wg, sums, target);
        } else {
          store_async(wg, sums, c.tile(at.batch, row, at.col * (Tiles::cols / staged_cols)),
                      tile<64, staged_cols>(staging, wg.number, 0));
        }
      }
      if (c.extent(0) > 0) wait_stores(wg);
    };

    start_pipelines(blk, 2 * Warpgroup::threads, pipeline);
    by_roles(blk, solo<40>(fetch), warpgroups<2, 232>(consume));
    if constexpr (Tiles::shares > 1) Cluster(blk).barrier();
  }
};

}  // namespace TEGEL_NAMESPACE::detail
