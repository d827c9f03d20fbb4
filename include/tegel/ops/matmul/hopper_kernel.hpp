#pragma once

#include "tegel/kernel/combine.hpp"
#include "tegel/kernel/copy/copy.hpp"
#include "tegel/kernel/fragment/elementwise.hpp"
#include "tegel/kernel/hopper/pipeline.hpp"
#include "tegel/kernel/hopper/roles.hpp"
#include "tegel/ops/matmul/hopper_results.hpp"
#include "tegel/ops/matmul/hopper_tilings.hpp"
#include "tegel/ops/matmul/repack_kernel.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// Of the nine products of three planes, the six that reach a float's last bit, smallest first. Fewer planes have the
/// last of those.
inline constexpr int split_terms = 6;
TEGEL_FN constexpr int terms_of(Index planes) { return static_cast<int>(planes * (planes + 1) / 2); }
TEGEL_FN constexpr int left_plane(int term) { return 0x001012 >> 4 * term & 15; }
TEGEL_FN constexpr int right_plane(int term) { return 0x010210 >> 4 * term & 15; }

/// For a convolution, the rows of a are the windows over `images` images for each batch, and the planes of b are taps.
struct Windows {
  int images = 0;
  Im2col walk{};
  int dilation[2] = {};
  /// The rows and columns of an output plane, the columns of the filter, and the steps of k that one tap takes.
  Divisor rows{}, cols{}, taps{}, steps{};
};

/// All that a block reads before its first load, close together.
struct WarpgroupWork {
  /// Each split of k counts as a batch here.
  PlannedTiles tiles;
  int m, n;
  /// Each split of k has `stages`, and the first `longer` have one more.
  Divisor splits;
  int stages, longer;
  int first_term;
  bool a_has_batches, b_has_batches;
  bool stores_by_tma;
  Windows windows;

  TEGEL_FN int first_stage(int split) const { return split * stages + tegel::min(split, longer); }
};

inline constexpr KernelTemplate warpgroup_matmul{"WarpgroupMatmul", 2, 4, "tegel/ops/matmul/hopper_kernel.hpp",
                                                 /*takes_epilogue=*/true};

/// Hopper's kernel. Each operand has the axes (plane, batch, line, along the line). Floats are taken as tf32.
template <class T, class Out, int Number, bool ARows, bool BRows, int How, class Epilogue = NoEpilogue>
struct WarpgroupMatmul {
  static constexpr KernelId id = warpgroup_matmul(dtype_of<T>, dtype_of<Out>, Number, ARows, BRows, How);
  static constexpr LaunchOptions options{0, warpgroup_tilings[Number].resident, Target::gpu};
  static constexpr Summing summing{How};
  static constexpr int rows = warpgroup_tilings[Number].rows;
  static constexpr int cols = warpgroup_tilings[Number].cols;
  static constexpr int multicast = warpgroup_tilings[Number].multicast;
  static constexpr bool stores_down = warpgroup_tilings[Number].stores_down;
  static constexpr int consumers = rows / 64;
  static constexpr int steps = warpgroup_tilings[Number].steps;
  static constexpr int depth = steps * 128 / sizeof(T);
  /// Beside true floats, the registers hold the tensor cores' sums for only half of a wide tile.
  static constexpr int parts = summing != Summing::plain && cols > 192 ? 2 : 1;
  static constexpr int width = cols / parts;
  static constexpr int staged_cols = [] {
    int count = width;
    while (count * sizeof(Out) > 320 || warpgroup_tilings[Number].stages_beside(count * sizeof(Out)) < 4)
      count /= rows > 128 && count % 3 == 0 ? 3 : 2;
    return count;
  }();
  static constexpr int stages = warpgroup_tilings[Number].stages_beside(staged_cols * sizeof(Out));

  using Element = std::conditional_t<std::is_same_v<T, float>, TensorFloat, T>;
  using ATile = SharedTile<Element, ARows ? rows : depth, ARows ? depth : rows>;
  using BTile = SharedTile<Element, BRows ? depth : cols, BRows ? cols : depth>;
  using AEdge = EdgeLoad<ATile, ARows, 4>;
  using BEdge = EdgeLoad<BTile, !BRows, 4>;
  using Sums = WarpgroupFragment<float, width>;
  /// The shape in which one warpgroup's results pass through shared memory.
  static constexpr int staged_lines = stores_down ? cols : 64, staged_length = stores_down ? 64 : staged_cols;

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
  TEGEL_FN static void multiply(const Warpgroup& wg, Stages& ring, int count, Sums& sums) {
    constexpr bool overlaps = ARows || Half<T>;
    int step = 0;
    TEGEL_NO_UNROLL
    do {
      const auto [a, b] = ring.wait();
      mma_async(wg, tile<64, depth>(oriented<ARows>(a), wg.number, 0), oriented<BRows>(b), sums, MmaOptions{step > 0});
      if constexpr (overlaps) wait_mma<1>(wg);
      if (step > 0 || !overlaps) ring.release();
    } while (++step < count);
    if constexpr (overlaps) {
      wait_mma(wg, sums);
      ring.release();
    }
  }

  template <class Stages>
  TEGEL_FN static void multiply_planes(const Warpgroup& wg, Stages& ring, int first_term, int count, Sums& total) {
    Sums sums{};
    TEGEL_NO_UNROLL
    for (int term = first_term; term < split_terms; ++term) {
      const float weight = plane_weight(left_plane(term)) * plane_weight(right_plane(term));
      const int period = term + 1 < split_terms ? count : 128 / depth;
      TEGEL_NO_UNROLL
      for (int left = count; left > 0; left -= period) {
        multiply(wg, ring, tegel::min(left, period), sums);
        total = elementwise([=](float before, float sum) { return before + weight * sum; }, total, sums);
      }
    }
  }

  /// Where the scales of some rows or columns lie, from number `first` on.
  template <class Numbers>
  TEGEL_FN static auto places_of(const Scales& scales, const Numbers& numbers, int first, int k) {
    return elementwise([&](Index i) { return &scales(first + i, k); }, numbers);
  }

  /// Reads scales, and moves their places on by `stride`.
  template <class Places>
  TEGEL_FN static auto take(Places& places, Index stride) {
    const auto found = elementwise([](const float* place) { return *place; }, places);
    places = elementwise([=](const float* place) { return place + stride; }, places);
    return found;
  }

  TEGEL_FN static float take(const float*& place, Index stride) { return *((place += stride) - stride); }

  /// A plan gives a wide part only columns that share their scale.
  template <class V>
  struct StepScales {
    PerRow<V, Sums> down;
    std::conditional_t<(width > 64), V, PerCol<V, Sums>> across[parts];
  };

  /// Scales are read too late to wait for device memory. Sixteen threads take each step's.
  TEGEL_FN static void prefetch_scales(const Warpgroup& wg, const Results& results, int first, int end, int row,
                                       int col) {
    const int thread = thread_of(wg).number();
    TEGEL_NO_UNROLL
    for (int k = first + thread / 16; k < (summing == Summing::scaled ? end : first + 1); k += 8) {
      prefetch(&results.row_scales(row + thread % 16 * 4, k), 1);
      prefetch(&results.col_scales(col + thread % 16 * (cols / 16), k), 1);
    }
  }

  /// Applies scales that do not change along k.
  TEGEL_FN static void scale(const Warpgroup& wg, Sums& sums, const Results& results, int row, int col) {
    const Scales& given = results.col_scales;
    const auto down = elementwise([&](Index i) { return results.row_scales(row + i); }, row_index(wg, sums));
    const auto apply = [&](auto across) {
      sums = elementwise([](float sum, float a, float b) { return sum * (a * b); }, sums, down,
                         elementwise(across, col_index(wg, sums)));
    };
    if (given.line_stride == 0) {
      apply([one = *given.data](Index /*j*/) { return one; });
    } else if (given.line_stride == 1 && given.shift == 0 && col + width - 1 <= given.last_line) {
      apply([first = given.data + col](Index j) { return first[j]; });
    } else {
      apply([&](Index j) { return given(col + j); });
    }
  }

  /// A narrow product takes less time than the wait for it, so several steps share one wait. Returns the next step.
  template <class Stages>
  TEGEL_FN static int fold_in_groups(const Warpgroup& wg, Stages& ring, int k, int end, Sums& total) {
    constexpr int group = width <= 32 && steps == 1 ? 4 : 2, step_depth = depth / steps;
    Sums sums[group] = {};
    TEGEL_NO_UNROLL
    for (; k + group / steps <= end; k += group / steps) {
      unroll<group / steps>([&](auto i) {
        const auto stage = ring.wait();
        unroll<steps>([&](auto step) {
          mma_async(wg, tile<64, step_depth>(stage.template get<0>(), wg.number, int{step}),
                    transposed(tile<cols, step_depth>(stage.template get<1>(), 0, int{step})), sums[i * steps + step],
                    MmaOptions{false});
        });
      });
      unroll<group>([&](auto i) {
        wait_mma<group - 1 - int{i}>(wg, sums[i]);
        if ((i + 1) % steps == 0) ring.release();
        total = elementwise(plus{}, total, sums[i]);
      });
    }
    return k;
  }

  template <class Stages>
  TEGEL_FN static void multiply_bytes(const Warpgroup& wg, Stages& ring, int first, int end, const Results& results,
                                      int row, int col, Sums (&totals)[parts]) {
    if constexpr (summing == Summing::folded && cols <= 128) first = fold_in_groups(wg, ring, first, end, totals[0]);
    if constexpr (steps > 1) return;
    Sums sums{};
    StepScales<const float*> places{};
    StepScales<float> next{};
    const auto load_next = [&] {
      next.down = take(places.down, results.row_scales.k_stride);
      unroll<parts>([&](auto part) { next.across[part] = take(places.across[part], results.col_scales.k_stride); });
    };
    if constexpr (summing == Summing::scaled) {
      places.down = places_of(results.row_scales, row_index(wg, sums), row, first);
      unroll<parts>([&](auto part) {
        if constexpr (width > 64) places.across[part] = &results.col_scales(col + part * width, first);
        if constexpr (width <= 64) places.across[part] = places_of(results.col_scales, col_index(wg, sums), col, first);
      });
      load_next();
    }
    TEGEL_NO_UNROLL
    for (int k = first; k < end; ++k) {
      const auto scales = next;
      const auto stage = ring.wait();
      unroll<parts>([&](auto part) {
        mma_async(wg, tile<64, depth>(stage.template get<0>(), wg.number, 0),
                  transposed(tile<width, depth>(stage.template get<1>(), int{part}, 0)), sums, MmaOptions{false});
        if (summing == Summing::scaled && part == 0 && k + 1 < end) load_next();
        wait_mma(wg, sums);
        if (part + 1 == parts) ring.release();
        const auto fold = [](float total, float sum, float down, float across) {
          return fma(sum, down * across, total);
        };
        if constexpr (summing == Summing::scaled) {
          totals[part] = elementwise(fold, totals[part], sums, scales.down, scales.across[part]);
        } else {
          totals[part] = elementwise(plus{}, totals[part], sums);
        }
      });
    }
  }

  /// A consumer's end of the pipeline.
  template <class Stages>
  TEGEL_FN static auto ring_of(const Warpgroup& wg, const Stages& pipeline) {
    if constexpr (ARows || Half<T>) {
      return pipeline.mma_consumer(wg);
    } else {
      return pipeline.consumer(wg);
    }
  }

  /// Sums one split of the warpgroup's rows of a tile, and scales them. The sums start as zeros, or ptxas 12.6 finishes
  /// each product before it starts the next.
  template <class Stages>
  TEGEL_FN static void sum_split(const Warpgroup& wg, Stages& ring, const WarpgroupWork& work, const Results& results,
                                 int split, int row, int col, Sums (&sums)[parts]) {
    const int first = work.first_stage(split);
    const int end = work.first_stage(split + 1);
    if constexpr (Fp8<T>) {
      if (results.row_scales.data != nullptr) prefetch_scales(wg, results, first, end, row, col);
      multiply_bytes(wg, ring, first, end, results, row, col, sums);
      if (summing == Summing::folded && results.row_scales.data != nullptr)
        unroll<parts>([&](auto part) { scale(wg, sums[part], results, row, col + int{part} * width); });
    } else if constexpr (summing == Summing::folded) {
      multiply_planes(wg, ring, work.first_term, end - first, sums[0]);
    } else {
      multiply(wg, ring, end - first, sums[0]);
    }
  }

  /// Starts the loads of stages `first` to `end` of one tile.
  template <class Stages, class A, class B>
  TEGEL_FN static void fetch(const Solo& me, Stages& ring, const A& a, const typename AEdge::Edge& a_rest, const B& b,
                             const typename BEdge::Edge& b_rest, const WarpgroupWork& work, int batch, int row, int col,
                             int first, int end) {
    const AEdge a_edge(work.m - row);
    const BEdge b_edge(work.n - col);
    const int a_batch = work.a_has_batches ? batch : 0;
    const int b_batch = work.b_has_batches ? batch : 0;
    const auto load_b = [&](int plane, int k, const auto& stage, Mbarrier& full) {
      b_edge.start(me, b, b_rest, {plane, b_batch, BRows ? k : col, BRows ? col : k}, stage.template get<1>(), full);
    };
    if constexpr (ARows && !BRows && summing == Summing::plain && steps == 1) {
      if (const Windows& windows = work.windows; windows.images > 0) {
        auto image = static_cast<unsigned>(row < work.m ? row : 0);
        const int left = windows.walk.first[1] + windows.walk.stride[1] * static_cast<int>(windows.cols.take(image));
        const int top = windows.walk.first[0] + windows.walk.stride[0] * static_cast<int>(windows.rows.take(image));
        TEGEL_NO_UNROLL
        for (int step = first; step < end; ++step) {
          auto tap = static_cast<unsigned>(step);
          const int k = depth * static_cast<int>(windows.steps.take(tap));
          unsigned down = tap;
          const unsigned across = windows.taps.take(down);
          ring.fill(A::tile_bytes + b_edge.bytes(), [&](const auto& stage, Mbarrier& full) {
            load_async(me,
                       a.windows({batch * windows.images + image, top, left, k},
                                 {down * windows.dilation[0], across * windows.dilation[1]}),
                       stage.template get<0>(), full);
            load_b(static_cast<int>(tap), k, stage, full);
          });
        }
        return;
      }
    }
    TEGEL_NO_UNROLL
    for (int term = summing == Summing::folded && Half<T> ? work.first_term : split_terms - 1; term < split_terms;
         ++term) {
      TEGEL_NO_UNROLL
      for (int k = first * depth; k < end * depth; k += depth) {
        ring.fill(a_edge.bytes() + b_edge.bytes(), [&](const auto& stage, Mbarrier& full) {
          a_edge.start(me, a, a_rest, {left_plane(term), a_batch, ARows ? row : k, ARows ? k : row},
                       stage.template get<0>(), full);
          load_b(right_plane(term), k, stage, full);
        });
      }
    }
  }

  TEGEL_FN void operator()(Block<128 * (1 + consumers)> blk, const WarpgroupWork& work, const Results& results,
                           TmaSource<ATile, 4> a, TmaSource<BTile, 4, multicast> b, typename AEdge::Edge a_rest,
                           typename BEdge::Edge b_rest, TmaTarget<SharedTile<Out, staged_lines, staged_length>, 3> c,
                           SharedTile<Out, consumers * staged_lines, staged_length> staging,
                           Pipeline<stages, ATile, BTile> pipeline) const {
    const PlannedTiles tiles = work.tiles.of(blk);
    // The producer finds its first tile while the barriers are set up.
    const TilePlace first = thread_number(blk) < warp_size ? *tiles : TilePlace{};

    const auto produce = [&](Solo me) {
      auto ring = pipeline.producer(me);
      TilePlace at = first;
      for (PlannedTiles rest = tiles; rest != rest.end(); ++rest, at = *rest) {
        auto batch = static_cast<unsigned>(at.batch);
        const auto split = static_cast<int>(work.splits.take(batch));
        fetch(me, ring, a, a_rest, b, b_rest, work, static_cast<int>(batch), at.row * rows, at.col * cols,
              work.first_stage(split), work.first_stage(split + 1));
      }
      // The block must outlast the releases of others. Waiting for them is quicker than a barrier of the cluster.
      if constexpr (multicast > 1 && !is_checked) {
        TEGEL_NO_UNROLL
        for (int stage = 0; stage < stages; ++stage) ring.fill(0, [](const auto& /*stage*/, Mbarrier& /*full*/) {});
      }
    };

    const auto finish = [&](const Warpgroup& wg, Sums& sums, int batch, int row, int col) {
      if (!stores_down && work.splits.value > 1)
        return store_panels<64 * 8>(wg, sums, results.partial(batch, row, col));
      results.numbering.finish(wg, epilogue, sums, batch, {row, col}, {work.m, work.n});
      const auto mine = tile<staged_lines, staged_length>(staging, wg.number, 0);
      if constexpr (stores_down) {
        store_transposed(wg, sums, c.window({batch, col, row}), mine);
      } else if (work.stores_by_tma) {
        store_async(wg, sums, c.window({batch, row, col}), mine);
      } else {
        store_by_threads(wg, sums, mine, results, batch, row, col);
      }
    };

    const auto consume = [&](Warpgroup wg) {
      auto ring = ring_of(wg, pipeline);
      for (const TilePlace at : tiles) {
        auto batch = static_cast<unsigned>(at.batch);
        const auto split = static_cast<int>(work.splits.take(batch));
        const int row = at.row * rows + 64 * wg.number;
        const int col = at.col * cols;
        Sums sums[parts] = {};
        sum_split(wg, ring, work, results, split, row, col, sums);
        unroll<parts>([&](auto part) {
          if (row < work.m && col + part * width < work.n)
            finish(wg, sums[part], at.batch, row, col + int{part} * width);
        });
      }
      if (work.stores_by_tma) wait_stores(wg);
    };

    start_pipeline(blk, consumers * Warpgroup::threads, pipeline, multicast);
    by_roles(blk, solo<(consumers > 2 ? 32 : 40)>(produce),
             warpgroups<consumers, (consumers > 2 ? 160 : 232)>(consume));
    if constexpr (multicast > 1 && is_checked) Cluster(blk).barrier();
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
