#pragma once

#include "pin.hpp"

namespace pin {

using Halves = SharedTile<f16, 64, 64>;
using Source = TmaSource<Halves>;

static_assert(same<Source, TmaSource<Halves, 2, 1>> && same<TmaTarget<Halves>, TmaTarget<Halves, 2>>);
static_assert(same<Source::tile_type, Halves> && same<Source::value_type, f16>);
static_assert(Source::rank == 2 && Source::tile_bytes == 8192);
static_assert(same<WarpgroupFragment<float, 32>, Fragment<float, 64, 32, 128, Spread<4, 8, 1, 2>>>);
static_assert(Warpgroup::threads == 128 && Solo::threads == 1);
static_assert(!LaunchOptions{}.dependent_launch);
static_assert(MmaOptions{}.accumulate);
static_assert(TilePlace{1, 2, 3}.batch == 1 && TilePlace{1, 2, 3}.row == 2 && TilePlace{1, 2, 3}.col == 3);

inline void barriers_and_tma(Solo me, Source in, TmaTarget<Halves> out, Halves cells, Mbarrier& barrier) {
  is<Coord<2>>(in.shape());
  is<Index>(in.extent(0), in.tile_count(0));
  init_barrier(me, barrier, 1);
  arrive(me, barrier);
  arrive_in_cluster(me, barrier);
  arrive_expecting(me, barrier, in.tile_bytes);
  load_async(me, in.window({0, 8}), cells, barrier);
  wait_phase(me, barrier, 0);
  fence_async(me);
  store_async(me, cells, out.tile(0, 1));
  wait_stores<1>(me);
  wait_stores(me);
}

inline void adding(Solo me, TmaTarget<Shared<float, 8, 8>> out, Shared<float, 8, 8> cells) {
  add_async(me, cells, out.tile(0, 1));
}

static_assert(Im2col{.first = {-1, 0}, .last = {0, 0}, .stride = {1, 2}}.stride[1] == 2 &&
              TensorFloat{.value = 1}.value == 1);

inline void windows(Solo me, TmaSource<Halves, 4> in, Pipeline<2, Halves> ring,
                    Tensor<f16, RowMajor<dyn, dyn, dyn, dyn>> images) {
  static_cast<void>(im2col(images, {}));
  ring.producer(me).fill(in.tile_bytes, [&](const auto& stage, Mbarrier& full) {
    load_async(me, in.windows({0, 0, 0, 0}, {0, 0}), stage.template get<0>(), full);
  });
}

inline void roles(Block<256> blk, Source in, TmaTarget<Halves> out, Pipeline<2, Halves, Halves> pairs,
                  Pipeline<2, Halves> singles, Halves staging) {
  const auto produce = [&](Solo me) { pairs.producer(me).load(in.tile(0, 0), in.tile(0, 1)); };
  const auto consume = [&](Warpgroup wg) {
    is<int>(wg.number);
    is<Xyz<Index>>(wg.index, wg.grid_size);
    wg.barrier();
    is_view<f16, 2>(singles.consumer(wg).wait());
    auto stages = pairs.mma_consumer(wg);
    const auto [a, b] = stages.wait();
    WarpgroupFragment<float, 64> sums{};
    mma_async(wg, a, b, sums, {.accumulate = false});
    mma_async(wg, WarpgroupFragment<f16, 64>{}, transposed(b), sums);
    wait_mma<1>(wg);
    wait_mma(wg, sums);
    stages.release();
    store_async(wg, sums, out.tile(0, 0), staging);
  };
  start_pipelines(blk, 128, pairs, singles);
  by_roles(blk, solo(produce), warpgroups<1>(consume));
  by_roles(blk, solo<40>(produce), warpgroups<1, 232>(consume));
}

inline void persistent(const Queue& q, Block<128> blk) {
  static_assert(same<decltype(has_mma_async(q)), bool>);
  is<Grid>(persistent_grid(q, 100), persistent_grid(q, 100, 2));
  for (const TilePlace at : PersistentTiles(blk, 10, 10)) is<int>(at.row);
  const PersistentTiles batched(blk, 2, 10, 10);
  is<bool>(batched.begin() != batched.end());
}

}  // namespace pin
