#include "hopper.hpp"

namespace tegel::test {
namespace {

using Tma = Hopper;

/// Each block loads the window at `origin`, and reads it back through the tile's own layout.
template <class Tile, int Shares>
struct ReadWindow {
  using T = typename Tile::value_type;

  TEGEL_FN void operator()(Block<64> blk, TmaSource<Tile, 3, Shares> in, Coord<3> origin,
                           Tensor<T, RowMajor<dyn, dyn, dyn>> out, Shared<Mbarrier, 1> landed, Tile window) const {
    init_barrier(blk, landed(0), 1);
    Cluster(blk).barrier();
    arrive_expecting(blk, landed(0), in.tile_bytes);
    load_async(blk, in.window(origin), window, landed(0));
    wait_phase(blk, landed(0), 0);
    for_each(blk, window.shape(), [&](Index i, Index j) { out(blk.index.x, i, j) = window(i, j); });
    Cluster(blk).barrier();
  }
};

template <class Tile, int Shares = 1>
void expect_windows(Queue& q) {
  using T = typename Tile::value_type;
  constexpr Index rows = Tile::capacity(0);
  constexpr Index cols = Tile::capacity(1);
  constexpr Index unit = 16 / sizeof(T);
  const Coord shape{2, rows + 3, cols + 5};
  const Index pitch = round_up(shape[2], unit) + unit;
  std::vector<T> values(2 * shape[1] * pitch);
  for (Index i = 0; i < std::ssize(values); ++i) values[i] = static_cast<T>(1 + i * 7 % 251);
  const auto in = q.upload(values);
  const auto out = q.allocate<T>(Shares, rows, cols);
  for (const Coord<3>& origin : {Coord{0, 0, 0}, Coord{1, -2, -unit}, Coord{1, 7, unit}, Coord{2, 0, 0}}) {
    launch(q, Grid{.blocks = Shares, .cluster = Shares}, ReadWindow<Tile, Shares>{},
           view(in.data(), Dims(shape), Dims(shape[1] * pitch, pitch, 1)), origin, out);
    std::vector<double> expected;
    for (Index i = 0; i < out.size(); ++i) {
      const Index row = origin[1] + i / cols % rows;
      const Index col = origin[2] + i % cols;
      const bool inside = origin[0] < 2 && row >= 0 && row < shape[1] && col >= 0 && col < shape[2];
      expected.push_back(inside ? static_cast<double>(values[(origin[0] * shape[1] + row) * pitch + col]) : 0);
    }
    EXPECT_TRUE(near(q.download(out), expected, 0)) << rows << " x " << cols << " at " << to_string(origin);
  }
}

TEST_F(Tma, LoadsEveryKindOfTileWithZerosOutside) {
  expect_windows<Shared<float, 5, 12>>(q);
  expect_windows<SharedTile<std::uint8_t, 8, 32>>(q);
  expect_windows<SharedTile<f16, 24, 96>>(q);
  expect_windows<SharedTile<double, 16, 32>>(q);
}

TEST_F(Tma, BlocksShareATileByColumnsOrByRows) {
  expect_windows<SharedTile<f16, 16, 128>, 2>(q);
  expect_windows<SharedTile<f16, 32, 64>, 4>(q);
}

using Strip = SharedTile<float, 8, 32>;

/// Doubles a matrix, through a ring that is shorter than each block's work.
TEGEL_FN void double_strips(Block<256> blk, TmaSource<Strip> in, TmaTarget<Strip> out, Pipeline<2, Strip> ring,
                            Strip staging) {
  const PersistentTiles tiles(blk, in.tile_count(0), in.tile_count(1));
  const auto fetch = [&](Solo me) {
    auto stages = ring.producer(me);
    for (const TilePlace at : tiles) stages.load(in.tile(at.row, at.col));
  };
  const auto work = [&](Warpgroup wg) {
    auto stages = ring.consumer(wg);
    for (const TilePlace at : tiles) {
      const auto strip = stages.wait();
      for_each(wg, strip.shape(), [&](Index i, Index j) { staging(i, j) = 2 * strip(i, j); });
      stages.release();
      fence_async(wg);
      wg.barrier();
      store_async(wg, staging, out.tile(at.row, at.col));
      wait_stores(wg);
      wg.barrier();
    }
  };
  start_pipelines(blk, Warpgroup::threads, ring);
  by_roles(blk, solo(fetch), warpgroups<1>(work));
  Cluster(blk).barrier();
}

TEST_F(Tma, APipelineStreamsTilesAndStoresStopAtTheEdge) {
  const std::vector<float> values = counting<float>(Index{37} * 104);
  std::vector<double> expected(values.size(), -1);
  for (std::size_t i = 0; i < values.size(); ++i) expected[i] = i % 104 < 100 ? 2 * values[i] : -1;
  const auto in = q.upload(values, 37, 104);
  for (const int cluster : {1, 2}) {
    const auto out = q.upload(std::vector<float>(values.size(), -1), 37, 104);
    q.launch<double_strips>(Grid{.blocks = 2, .cluster = cluster}, in, slice(out, whole, Range(0, 100)));
    EXPECT_TRUE(near(q.download(out), expected, 0));
  }
}

TEGEL_FN void add_strips(Block<64> blk, TmaTarget<Strip> out, Strip staging) {
  for_each(blk, staging.shape(),
           [&](Index i, Index j) { staging(i, j) = static_cast<float>(blk.index.x * i + j) / 4; });
  fence_async(blk);
  blk.barrier();
  add_async(blk, staging, out.tile(0, 0));
  wait_stores(blk);
}

TEST_F(Tma, BlocksAddToOneTileUpToTheEdge) {
  const auto out = q.upload(std::vector<float>(Index{8} * 32, 1), 8, 32);
  q.launch<add_strips>(Grid{.blocks = 9}, slice(out, Range(0, 7), Range(0, 28)));
  std::vector<double> expected;
  for (int i = 0; i < 8; ++i) {
    for (int j = 0; j < 32; ++j) expected.push_back(i < 7 && j < 28 ? 1 + (36 * i + 9 * j) / 4.0 : 1);
  }
  EXPECT_TRUE(near(q.download(out), expected, 0));
}

TEST_F(Tma, RefusesWhatTheHardwareCannotTake) {
  const auto data = q.allocate<float>(16, 64);
  const auto from = [&](const auto& in) { return [&q = q, &data, in] { q.launch<double_strips>(Grid{}, in, data); }; };
  EXPECT_TRUE(throws<ArgumentError>(from(transposed(data)), "argument 1", "last axis has stride 64"));
  EXPECT_TRUE(throws<ArgumentError>(from(view(data.data(), 16, 63)), "axis 0 has a stride of 252 bytes"));
  EXPECT_TRUE(throws<ArgumentError>(from(slice(data, whole, Range(1, 9))), "address is not a multiple of 16"));
  EXPECT_TRUE(throws<ArgumentError>(from(view(data.data(), 0, 64)), "no elements"));
  EXPECT_TRUE(throws<ArgumentError>([&] { q.launch<double_strips>(Grid{}, data, slice(data, whole, Range(0, 63))); },
                                    "argument 2", "rows have 252 bytes"));
  const auto halves = q.allocate<f16>(2, 16, 128);
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { launch(q, Grid{}, ReadWindow<SharedTile<f16, 16, 128>, 2>{}, halves, Coord<3>(), halves); },
      "shared by 2 blocks", "cluster has 1"));
}

TEGEL_FN void wait_for_nobody(Block<256> blk, Shared<Mbarrier, 1> barrier) {
  init_barrier(blk, barrier(0), 129);
  blk.barrier();
  by_roles(blk, warpgroups<1>([&](Warpgroup wg) { arrive(wg, barrier(0)); }),
           warpgroups<1>([&](Warpgroup wg) { wait_phase(wg, barrier(0), 0); }));
}

TEST(Mbarrier, TheCpuEndsADeadlockWithAnError) {
  Queue q("cpu");
  for (int round = 0; round < 2; ++round) {
    q.launch<wait_for_nobody>(Grid{.blocks = 2, .cluster = 2});
    EXPECT_TRUE(throws<KernelError>([&] { q.wait(); }, "deadlock", "tegel check"));
  }
}

TEGEL_FN void count_tiles(Thread t, Tensor<int, RowMajor<dyn, dyn, dyn>> visits) {
  for (const TilePlace at : PersistentTiles(t, visits.extent(0), visits.extent(1), visits.extent(2))) {
    require(t, at.row < round_up(visits.extent(1), Cluster(t).size()));
    if (at.row < visits.extent(1)) atomic_add(visits(at.batch, at.row, at.col), 1);
  }
}

TEST_F(Tma, PersistentBlocksVisitEachTileOnce) {
  for (const Coord<3>& shape : {Coord{1, 1, 1}, Coord{3, 37, 5}, Coord{2, 16, 33}, Coord{2, 0, 3}}) {
    for (const int cluster : {1, 2, 3}) {
      const std::vector<int> ones(shape[0] * shape[1] * shape[2], 1);
      const auto visits = q.upload(std::vector<int>(ones.size()), shape[0], shape[1], shape[2]);
      q.launch<count_tiles>(persistent_grid(q, visits.size(), cluster), visits);
      EXPECT_EQ(q.download(visits), ones);
    }
  }
}

}  // namespace
}  // namespace tegel::test
