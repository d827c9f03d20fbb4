#pragma once

#include <tegel/tegel.hpp>

using namespace tegel;

using ATile = SharedTile<bf16, 128, 64>;
using BTile = SharedTile<bf16, 64, 256>;
using CTile = SharedTile<bf16, 64, 128>;

// c = a b, in tiles of 128 x 256. One thread feeds a pipeline by TMA, two warpgroups multiply what lands, and the two
// blocks of a cluster share each tile of b.
TEGEL_FN void hopper_matmul(Block<384> blk, TmaSource<ATile> a, TmaSource<BTile, 2, 2> b, TmaTarget<CTile> c,
                            SharedTile<bf16, 128, 128> staging, Pipeline<4, ATile, BTile> pipeline) {
  const PersistentTiles tiles(blk, a.tile_count(0), b.tile_count(1));
  const auto steps = static_cast<int>(a.tile_count(1));

  const auto fetch = [&](Solo me) {
    auto stages = pipeline.producer(me);
    for (const TilePlace at : tiles) {
      for (int k = 0; k < steps; ++k) stages.load(a.tile(at.row, k), b.tile(k, at.col));
    }
  };

  const auto multiply = [&](Warpgroup wg) {
    auto stages = pipeline.mma_consumer(wg);
    for (const TilePlace at : tiles) {
      WarpgroupFragment<float, 256> sums{};
      for (int k = 0; k < steps; ++k) {
        const auto [a_tile, b_tile] = stages.wait();
        mma_async(wg, tile<64, 64>(a_tile, wg.number, 0), b_tile, sums);
        wait_mma<1>(wg);  // the step before is done with its stage
        if (k > 0) stages.release();
      }
      wait_mma(wg, sums);
      stages.release();
      store_async(wg, sums, c.tile(2 * at.row + wg.number, 2 * at.col), tile<64, 128>(staging, wg.number, 0));
    }
    wait_stores(wg);
  };

  start_pipelines(blk, 2 * Warpgroup::threads, pipeline);
  by_roles(blk, solo<40>(fetch), warpgroups<2, 232>(multiply));
  Cluster(blk).barrier();  // the other block may still release stages here
}

// All three are row-major, with a multiple of 8 columns.
inline void launch_hopper_matmul(Queue& q, Matrix<const bf16> a, Matrix<const bf16> b, Matrix<bf16> c) {
  const Index tiles = round_up(ceil_div(c.extent(0), 128), 2) * ceil_div(c.extent(1), 256);
  q.launch<hopper_matmul, LaunchOptions{.min_blocks = 1}>(persistent_grid(q, tiles, 2), a, b, c);
}
