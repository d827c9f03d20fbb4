#pragma once

#include "hopper_matmul.hpp"

// The steps from a naive matrix product to the one in hopper_matmul.hpp. docs/matmul.md explains them.

// 1. A thread for each element of c.
TEGEL_FN void by_threads(Thread t, Matrix<const bf16> a, Matrix<const bf16> b, Matrix<bf16> c) {
  float sum = 0;
  for (Index k = 0; k < a.extent(1); ++k) sum += static_cast<float>(a(t.global.y, k)) * b(k, t.global.x);
  c(t.global.y, t.global.x) = sum;
}

// 2. A block for each tile of c, with tensor cores.
TEGEL_FN void by_tiles(Block<256> blk, Matrix<const bf16> a, Matrix<const bf16> b, Matrix<bf16> c,
                       SharedTile<bf16, 128, 64> a_tile, SharedTile<bf16, 64, 128> b_tile) {
  Fragment<float, 128, 128, 256, Spread<2, 8, 1, 2>> sums{};
  for (Index k = 0; k < ceil_div(a.extent(1), 64); ++k) {
    copy(blk, tile<128, 64>(a, blk.index.y, k), a_tile, fill(0));
    copy(blk, tile<64, 128>(b, k, blk.index.x), b_tile, fill(0));
    blk.barrier();
    mma(blk, a_tile, b_tile, sums);
    blk.barrier();
  }
  copy(blk, sums, tile<128, 128>(c, blk.index.y, blk.index.x));
}

using Half64 = SharedTile<bf16, 64, 64>;

// 3. TMA fetches the tiles, and the tensor cores read them where they land.
TEGEL_FN void by_units(Block<128> blk, TmaSource<Half64> a, TmaSource<BTile> b, Matrix<bf16> c,
                       Shared<Mbarrier, 1> landed, Half64 a_tile, BTile b_tile) {
  init_barrier(blk, landed(0), 1);
  WarpgroupFragment<float, 256> sums{};
  for (Index k = 0; k < a.tile_count(1); ++k) {
    blk.barrier();
    arrive_expecting(blk, landed(0), a.tile_bytes + b.tile_bytes);
    load_async(blk, a.tile(blk.index.y, k), a_tile, landed(0));
    load_async(blk, b.tile(k, blk.index.x), b_tile, landed(0));
    wait_phase(blk, landed(0), k);
    mma_async(blk, a_tile, b_tile, sums);
    wait_mma(blk, sums);
  }
  copy(blk, sums, tile<64, 256>(c, blk.index.y, blk.index.x));
}

// 4. A producer runs ahead of two consumers.
TEGEL_FN void by_pipeline(Block<384> blk, TmaSource<ATile> a, TmaSource<BTile> b, Matrix<bf16> c,
                          Pipeline<4, ATile, BTile> pipeline) {
  const auto fetch = [&](Solo me) {
    auto stages = pipeline.producer(me);
    for (Index k = 0; k < a.tile_count(1); ++k) stages.load(a.tile(blk.index.y, k), b.tile(k, blk.index.x));
  };
  const auto multiply = [&](Warpgroup wg) {
    auto stages = pipeline.mma_consumer(wg);
    WarpgroupFragment<float, 256> sums{};
    for (Index k = 0; k < a.tile_count(1); ++k) {
      const auto [a_tile, b_tile] = stages.wait();
      mma_async(wg, tile<64, 64>(a_tile, wg.number, 0), b_tile, sums);
      wait_mma(wg, sums);
      stages.release();
    }
    copy(wg, sums, tile<64, 256>(c, 2 * blk.index.y + wg.number, blk.index.x));
  };
  start_pipelines(blk, 2 * Warpgroup::threads, pipeline);
  by_roles(blk, solo(fetch), warpgroups<2>(multiply));
}

inline constexpr int matmul_steps = 5;

inline void launch_matmul_step(Queue& q, int step, Matrix<const bf16> a, Matrix<const bf16> b, Matrix<bf16> c) {
  const auto tiles = [&](Index rows, Index cols) {
    return Grid{.blocks = {ceil_div(c.extent(1), cols), ceil_div(c.extent(0), rows)}};
  };
  if (step == 1) q.launch<by_threads>(Grid::over(c.extent(0), c.extent(1)), a, b, c);
  if (step == 2) q.launch<by_tiles>(tiles(128, 128), a, b, c);
  if (step == 3) q.launch<by_units>(tiles(64, 256), a, b, c);
  if (step == 4) q.launch<by_pipeline>(tiles(128, 256), a, b, c);
  if (step == 5) launch_hopper_matmul(q, a, b, c);
}
