#pragma once

#include "tegel/ops/matmul/hopper_kernel.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr KernelTemplate cluster_matmul{"ClusterMatmul", 2, 4, "tegel/ops/matmul/cluster_kernel.hpp",
                                               /*takes_epilogue=*/true};

inline constexpr int most_cluster_splits = 8;

/// Hopper's product with k split among the blocks of a cluster, which lies along y and has one tile. Each block gets
/// all sums for a share of the tile's rows in its shared memory, and adds them up in the order of the splits. For
/// small tiles that is quicker than a second launch.
template <class T, class Out, int Number, bool ARows, bool BRows, int How, class Epilogue = NoEpilogue>
struct ClusterMatmul {
  static constexpr KernelId id = cluster_matmul(dtype_of<T>, dtype_of<Out>, Number, ARows, BRows, How);
  using Plain = WarpgroupMatmul<T, Out, Number, ARows, BRows, How>;
  static constexpr LaunchOptions options = Plain::options;
  static constexpr int rows = Plain::rows, cols = Plain::cols, run = Results::run;
  static constexpr int stages = warpgroup_tilings[Number].stages_beside(0);
  static constexpr int summers = Plain::consumers * Warpgroup::threads, threads = Warpgroup::threads + summers;
  using ATile = typename Plain::ATile;
  using BTile = typename Plain::BTile;

  /// The rows that fall to each block. The 16 of a warp stay together.
  TEGEL_FN static constexpr int share_of(int splits) { return (rows / 16 + splits - 1) / splits * 16; }

  /// Those sums take the place of the stages, as panels with one split's rows below another's.
  static constexpr int height = [] {
    int most = 0;
    for (int splits = 2; splits <= most_cluster_splits; ++splits) most = tegel::max(most, splits * share_of(splits));
    return most;
  }();
  static_assert(height * cols * int{sizeof(float)} <= stages * (rows + cols) * Plain::steps * 128);

  Epilogue epilogue;

  /// Adds up and stores the share whose corner is (row, col) of c.
  template <bool Down>
  TEGEL_FN void add_up(const Block<threads>& blk, const Results& results, const float* parts, int splits, int share,
                       int batch, int row, int end_row, int col) const {
    const auto run_at = [&](int i, int j) {
      const float* const at = parts + (j / 8 * height + i) * 8 + j % 8;
      return Down ? Array<float, run>{{at[0], at[8], at[16], at[24]}} : load_run<float, run>(at);
    };
    // A warp takes 16 rows of one panel at a time.
    TEGEL_NO_UNROLL
    for (unsigned number = thread_number(blk); static_cast<int>(number / (4 * cols) * 16) < end_row - row;
         number += threads) {
      const unsigned within = number % (4 * cols);
      const auto i = static_cast<int>(number / (4 * cols) * 16 + (Down ? within % 4 * run : within / 2 % 16));
      const auto j = static_cast<int>(Down ? within / 4 : within / 32 * 8 + within % 2 * run);
      if (row + i >= end_row || col + j >= results.c.shape[2]) continue;
      Array<float, run> sums = run_at(i, j);
      TEGEL_NO_UNROLL
      for (int split = 1; split < splits; ++split) {
        const Array<float, run> part = run_at(split * share + i, j);
        unroll<run>([&](auto e) { sums[e] += part[e]; });
      }
      results.store<Out>(epilogue, sums, batch, row + i, col + j, Down);
    }
  }

  TEGEL_FN void operator()(Block<threads> blk, const WarpgroupWork& work, const Results& results, TmaSource<ATile, 4> a,
                           TmaSource<BTile, 4> b, typename Plain::AEdge::Edge a_rest,
                           typename Plain::BEdge::Edge b_rest, Pipeline<stages, ATile, BTile> pipeline,
                           Shared<Mbarrier, 1> multiplied) const {
    const Cluster cluster(blk);
    const TilePlace at = *work.tiles.of(blk);
    const int split = cluster.rank, row = at.row * rows, col = at.col * cols;

    const auto produce = [&](Solo me) {
      auto ring = pipeline.producer(me);
      Plain::fetch(me, ring, a, a_rest, b, b_rest, work, at.batch, row, col, work.first_stage(split),
                   work.first_stage(split + 1));
    };

    const auto consume = [&](Warpgroup wg) {
      const int share = share_of(cluster.size());
      const int owner = (64 * wg.number + 16 * thread_of(wg).warp()) / share;
      auto ring = Plain::ring_of(wg, pipeline);
      typename Plain::Sums sums[1] = {};
      Plain::sum_split(wg, ring, work, results, split, row + 64 * wg.number, col, sums);
      arrive_in_cluster(wg, multiplied(0));
      wait_phase(wg, multiplied(0), 0);
      auto* const parts = reinterpret_cast<float*>(cluster.shared_of(owner, pipeline).data());
      store_panels<height * 8>(wg, sums[0], parts + ((split - owner) * share + 64 * wg.number) * 8);
    };

    if (const Thread t = thread_of(blk); t.number() == warp_size)
      init_barrier(t, multiplied(0), summers * cluster.size());
    start_pipeline(blk, summers, pipeline, cluster.size());
    by_roles(blk, solo(produce), warpgroups<Plain::consumers>(consume));

    const int share = share_of(cluster.size());
    const int first_row = row + split * share, end_row = tegel::min(tegel::min(first_row + share, row + rows), work.m);
    const auto* const parts = reinterpret_cast<const float*>(pipeline.data());
    cluster.barrier();
    results.runs_down() ? add_up<true>(blk, results, parts, cluster.size(), share, at.batch, first_row, end_row, col)
                        : add_up<false>(blk, results, parts, cluster.size(), share, at.batch, first_row, end_row, col);
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
