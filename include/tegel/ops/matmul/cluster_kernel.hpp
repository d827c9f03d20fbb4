#pragma once

#include "tegel/ops/matmul/hopper_kernel.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr KernelTemplate cluster_matmul{"ClusterMatmul", 2, 4, "tegel/ops/matmul/cluster_kernel.hpp"};

inline constexpr int most_cluster_splits = 8;

/// Hopper's product with k split among the blocks of a cluster, which lies along y and has one tile. They add their
/// sums up through each other's shared memory, always in one order.
template <class T, class Out, int Number, bool ARows, bool BRows, int How, class Epilogue = NoEpilogue>
struct ClusterMatmul {
  static constexpr KernelId id = cluster_matmul(dtype_of<T>, dtype_of<Out>, Number, ARows, BRows, How);
  using Plain = WarpgroupMatmul<T, Out, Number, ARows, BRows, How>;
  static constexpr LaunchOptions options = Plain::options;
  static constexpr int rows = Plain::rows, cols = Plain::cols, run = Results::run;
  static constexpr int threads = (1 + Plain::consumers) * Warpgroup::threads;
  using ATile = typename Plain::ATile;
  using BTile = typename Plain::BTile;

  /// A block's sums take the place of its stages. Their lines go the way of c's, and `copy` meets no bank conflict.
  static constexpr int row_pitch = cols + 8, col_pitch = rows + 4;
  using ByRows = Tensor<float, Layout<Axis<rows, row_pitch>, Axis<cols, 1>>, 16>;
  using ByCols = Tensor<float, Layout<Axis<rows, 1>, Axis<cols, col_pitch>>, 16>;
  static constexpr int stages = Plain::stages_beside(0);
  static_assert(row_pitch * col_pitch * int{sizeof(float)} <= stages * (rows + cols) * 128);

  Epilogue epilogue;

  /// Warps take turns at the tile's runs.
  TEGEL_FN void add_up(const Block<threads>& blk, const Results& results, const Span<float>& mine, int batch, int row,
                       int col, bool down) const {
    // A thread loads so many runs from so many blocks at once. Large tiles are mostly split in two.
    constexpr int runs = rows * cols >= 128 * 128 ? 3 : 1, blocks = runs > 1 ? 2 : 4;
    const Cluster cluster(blk);
    const int splits = cluster.size();
    const auto rows_left = static_cast<int>(results.c.shape[1] - row);
    const auto cols_left = static_cast<int>(results.c.shape[2] - col);
    const int count = down ? tegel::min(cols_left, cols) * (rows / run) : tegel::min(rows_left, rows) * (cols / run);
    const Thread t = thread_of(blk);
    TEGEL_NO_UNROLL
    for (int first = (t.warp() * splits + cluster.rank) * warp_size + t.lane(); first < count;
         first += runs * splits * threads) {
      int is[runs], js[runs], places[runs];
      unroll<runs>([&](auto e) {
        const auto number = static_cast<unsigned>(first + int{e} * splits * threads);
        is[e] = static_cast<int>(down ? number % (rows / run) * run : number / (cols / run));
        js[e] = static_cast<int>(down ? number / (rows / run) : number % (cols / run) * run);
        const bool inside = static_cast<int>(number) < count && is[e] < rows_left && js[e] < cols_left;
        places[e] = !inside ? -1 : (down ? js[e] * col_pitch + is[e] : is[e] * row_pitch + js[e]);
      });
      Array<float, run> sums[runs] = {};
      TEGEL_NO_UNROLL
      for (int split = 0; split < splits; split += blocks) {
        Array<float, run> parts[blocks][runs] = {};  // all loads come before the first use
        unroll<blocks>([&](auto other) {
          if (split + int{other} >= splits) return;
          const float* const theirs = cluster.shared_of(split + int{other}, mine).data();
          unroll<runs>([&](auto e) {
            if (places[e] >= 0) parts[other][e] = load_run<float, run>(theirs + places[e]);
          });
        });
        unroll<blocks * runs>([&](auto i) {
          unroll<run>([&](auto j) { sums[i % runs][j] += parts[i / runs][i % runs][j]; });
        });
      }
      unroll<runs>([&](auto e) {
        if (places[e] >= 0) results.store<Out>(epilogue, sums[e], batch, row + is[e], col + js[e], down);
      });
    }
  }

  TEGEL_FN void operator()(Block<threads> blk, const WarpgroupWork& work, const Results& results,
                           TmaSource<ATile, 4> a, TmaSource<BTile, 4> b, typename Plain::AEdge::Edge a_rest,
                           typename Plain::BEdge::Edge b_rest, Pipeline<stages, ATile, BTile> pipeline,
                           Shared<Mbarrier, 2> barriers) const {
    const Cluster cluster(blk);
    const TilePlace at = *work.tiles.of(blk);
    const int split = cluster.rank, row = at.row * rows, col = at.col * cols;
    const bool down = results.runs_down();
    auto* const memory = reinterpret_cast<float*>(pipeline.data());
    Mbarrier& multiplied = barriers(0);
    Mbarrier& added = barriers(1);

    const auto produce = [&](Solo me) {
      auto ring = pipeline.producer(me);
      Plain::fetch(me, ring, a, a_rest, b, b_rest, work, at.batch, row, col, work.first_step(split),
                   work.first_step(split + 1));
    };

    const auto consume = [&](Warpgroup wg) {
      cluster.barrier();
      auto ring = Plain::ring_of(wg, pipeline);
      typename Plain::Sums sums[1] = {};
      Plain::sum_split(wg, ring, work, results, split, row + 64 * wg.number, col, sums);
      arrive(wg, multiplied);
      wait_phase(wg, multiplied, 0);
      const auto leave_in = [&](const auto& all) { tegel::copy(wg, sums[0], tile<64, cols>(all, wg.number, 0)); };
      down ? leave_in(ByCols(memory, {})) : leave_in(ByRows(memory, {}));
    };

    // No load reaches another block, so only consumers need the cluster to have started, and only they wait for it.
    const Thread t = thread_of(blk);
    if (t.number() == Warpgroup::threads) init_barrier(t, multiplied, threads - Warpgroup::threads);
    if (t.number() == Warpgroup::threads + warp_size) init_barrier(t, added, threads * cluster.size());
    prepare_pipeline(blk, threads - Warpgroup::threads, pipeline);
    blk.barrier();
    const bool produces = t.number() < Warpgroup::threads;
    if (produces) cluster.arrive_relaxed();
    by_roles(blk, solo(produce), warpgroups<Plain::consumers>(consume));
    if (produces) cluster.wait();

    cluster.barrier();
    add_up(blk, results, view(memory, row_pitch * col_pitch), at.batch, row, col, down);
    arrive_in_cluster(blk, added);
    wait_phase(blk, added, 0);
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
