#include "hopper.hpp"

// Kernels that could leave a GPU waiting forever.
namespace tegel::test {
namespace {

using Ending = Hopper;
using Slab = SharedTile<bf16, 64, 64>;

enum class Failing { nobody, block, producer, consumer, one_warp };

/// Each consumer sums the squares of all slabs, which the cluster's two blocks load together. Block 1 may fail.
TEGEL_FN void square_slabs(Block<384> blk, TmaSource<Slab, 2, 2> in, Matrix<float> out, Failing who,
                           Pipeline<2, Slab> ring) {
  const auto fails = [&](Failing part, Index step) { return part == who && blk.index.x == 1 && step == 3; };
  const auto fetch = [&](Solo me) {
    auto stages = ring.producer(me);
    for (Index step = 0; step < in.tile_count(0); ++step) {
      require(me, !fails(Failing::producer, step), "gave up");
      stages.load(in.tile(step, 0));
    }
  };
  const auto work = [&](Warpgroup wg) {
    auto stages = ring.mma_consumer(wg);
    WarpgroupFragment<float, 64> sums{};
    for (Index step = 0; step < in.tile_count(0); ++step) {
      const auto slab = stages.wait();
      require(wg, !fails(Failing::consumer, step), "gave up");
      // The lanes of the third warp fail in two goes.
      for_each(wg, 256, [&](Index i) {
        require(wg, i % 128 / 32 != 2 || i % 2 != i / 128 || !fails(Failing::one_warp, step), "gave up");
      });
      wg.barrier();
      mma_async(wg, slab, slab, sums);
      wait_mma(wg, sums);
      stages.release();
    }
    copy(wg, sums, tile<64, 64>(out, blk.index.x, wg.number));
  };
  start_pipelines(blk, 2 * Warpgroup::threads, ring);
  require(blk, !fails(Failing::block, 3), "gave up");
  by_roles(blk, solo<40>(fetch), warpgroups<2, 232>(work));
  Cluster(blk).barrier();
}

template <int MinBlocks>
void expect_squares(Queue& q, Failing who) {
  const auto in = q.upload(std::vector<bf16>(Index{7} * 64 * 64, bf16(1.0F)), 7 * 64, 64);
  const auto out = poisoned<float>(q, 4 * 64, 128);
  constexpr LaunchOptions options{.min_blocks = MinBlocks};
  const Grid grid{.blocks = 4, .cluster = 2};
  if (who != Failing::nobody) {
    q.launch<square_slabs, options>(grid, in, out, who);
    EXPECT_TRUE(throws<KernelError>([&] { q.wait(); }, "gave up", "block (1,0,0)"));
  }
  q.launch<square_slabs, options>(grid, in, out, Failing::nobody);
  EXPECT_EQ(q.download(out), std::vector<float>(out.size(), 7 * 64));
}

TEST_F(Ending, AFailedBlockEndsItsPipeline) { expect_squares<1>(q, Failing::block); }
TEST_F(Ending, AFailedProducerEndsItsConsumers) { expect_squares<1>(q, Failing::producer); }
TEST_F(Ending, AFailedConsumerEndsItsProducer) { expect_squares<1>(q, Failing::consumer); }
TEST_F(Ending, AFailedWarpEndsItsWarpgroup) { expect_squares<1>(q, Failing::one_warp); }
TEST_F(Ending, RolesRunWhereBlocksShareTheRegisters) { expect_squares<2>(q, Failing::nobody); }

TEGEL_FN void read_neighbour(Block<64> blk, Span<int> out, int failing, Shared<int, 1> mine) {
  const Cluster cluster(blk);
  require(blk, blk.index.x != failing, "gave up");
  once(blk, [&] { mine(0) = cluster.rank; });
  cluster.barrier();
  once(blk, [&] { out(blk.index.x) = cluster.shared_of((cluster.rank + 1) % 3, mine)(0); });
  cluster.barrier();
}

TEST_F(Ending, AFailedBlockEndsThoseThatWouldReadIt) {
  const auto out = q.allocate<int>(6);
  q.launch<read_neighbour>(Grid{.blocks = 6, .cluster = 3}, out, 4);
  EXPECT_TRUE(throws<KernelError>([&] { q.wait(); }, "gave up"));
  q.launch<read_neighbour>(Grid{.blocks = 6, .cluster = 3}, out, -1);
  EXPECT_EQ(q.download(out), (std::vector{1, 2, 0, 1, 2, 0}));
}

TEGEL_FN void reuse_barrier(Block<64> blk, Span<int> rounds, Shared<Mbarrier, 1> barrier) {
  for (int arrivals = 1; arrivals <= 3; ++arrivals) {
    init_barrier(blk, barrier(0), 64 * arrivals);
    blk.barrier();
    for (int i = 0; i < arrivals; ++i) arrive(blk, barrier(0));
    wait_phase(blk, barrier(0), 0);
    once(blk, [&] { ++rounds(blk.index.x); });
    blk.barrier();
  }
}

TEST_F(Ending, ABarrierCanBeSetUpAgain) {
  const auto rounds = q.upload(std::vector<int>(301));
  q.launch<reuse_barrier>(Grid{.blocks = 301}, rounds);
  EXPECT_EQ(q.download(rounds), std::vector<int>(301, 3));
}

}  // namespace
}  // namespace tegel::test
