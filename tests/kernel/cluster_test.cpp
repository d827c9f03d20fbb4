#include "support/data.hpp"

namespace tegel::test {
namespace {

class Clusters : public ::testing::Test {
 protected:
  void SetUp() override {
    if (q.max_cluster_blocks() == 1) GTEST_SKIP() << "the device has no clusters";
  }

  Queue q;
};

/// Passes each block's values on to the next block of its cluster, `rounds` times.
TEGEL_FN void pass_around(Thread t, int rounds, Matrix<int> out, Shared<int, 40> cells) {
  const Cluster cluster(t);
  const int i = t.local.x;
  cells(i) = static_cast<int>(t.global.x);
  for (int round = 0; round < rounds; ++round) {
    cluster.barrier();
    const int taken = cluster.shared_of((cluster.rank + 1) % cluster.size(), cells)(39 - i);
    cluster.arrive();
    const int total = block_reduce(t, 1);
    cluster.wait();
    cells(i) = taken + total - 40;
  }
  out(t.block.x, i) = cells(i);
}

void expect_passed_around(Queue& q, int size) {
  auto out = q.allocate<int>(5 * size, 40);
  q.launch<pass_around>(Grid{.blocks = 5 * size, .threads = 40, .cluster = size}, 3, out);
  std::vector<int> expected;
  for (int block = 0; block < 5 * size; ++block) {
    for (int i = 0; i < 40; ++i) expected.push_back((block / size * size + (block + 3) % size) * 40 + 39 - i);
  }
  EXPECT_EQ(q.download(out), expected) << "clusters of " << size;
}

TEST_F(Clusters, BlocksReadEachOthersSharedMemory) {
  for (const int size : {2, 3, 8}) expect_passed_around(q, size);
}

TEST(Cluster, OfOneBlockWorksOnEveryDevice) {
  Queue q;
  expect_passed_around(q, 1);
}

/// Every block writes its index into a row of block 0's table.
TEGEL_FN void roll_call(Block<64> blk, Tensor<int, RowMajor<dyn, dyn, dyn>> out, Shared<int, 8, 2> table) {
  const Cluster cluster(blk);
  cluster.arrive_relaxed();
  const Xyz<int> local = cluster.local();
  const auto row = cluster.shared_of(0, slice(table, cluster.rank_of(local.x, local.y, local.z)));
  cluster.wait();
  for_each(blk, 2, [&](Index i) { row(i) = static_cast<int>(i == 0 ? blk.index.x : blk.index.y); });
  cluster.barrier();
  if (cluster.rank != 0) return;
  const auto mine = slice(out, blk.index.y / cluster.shape.y, blk.index.x / cluster.shape.x);
  for_each(blk, 2 * cluster.size(), [&](Index i) { mine(i) = table(i / 2, i % 2); });
}

TEST_F(Clusters, RanksCountWithXFastest) {
  auto out = q.allocate<int>(2, 2, 12);
  q.launch<roll_call>(Grid{.blocks = {4, 6}, .cluster = {2, 3}}, out);
  std::vector<int> expected;
  for (int cluster = 0; cluster < 4; ++cluster) {
    for (int rank = 0; rank < 6; ++rank) {
      expected.insert(expected.end(), {cluster % 2 * 2 + rank % 2, cluster / 2 * 3 + rank / 2});
    }
  }
  EXPECT_EQ(q.download(out), expected);
}

TEGEL_FN void row_sums(Block<128> blk, Matrix<const float> in, Span<float> sums, Shared<float, 4> parts) {
  const Cluster cluster(blk);
  cluster.arrive_relaxed();
  const float part = block_reduce(blk, tile<1, 4096>(in, blk.index.y, blk.index.x), 0.0F);
  cluster.wait();
  once(blk, [&] { cluster.shared_of(0, parts)(cluster.rank) = part; });
  cluster.barrier();
  if (cluster.rank == 0) once(blk, [&] { sums(blk.index.y) = parts(0) + parts(1) + parts(2) + parts(3); });
}

TEST_F(Clusters, SumRowsAsTheManualShows) {
  std::vector<float> values(2 * 16384, 1);
  values.back() = 5;
  const auto sums = poisoned<float>(q, 2);
  q.launch<row_sums>(Grid{.blocks = {4, 2}, .cluster = 4}, q.upload(values, 2, 16384), sums);
  EXPECT_EQ(q.download(sums), (std::vector<float>{16384, 16388}));
}

/// Between the halves of a barrier, block 0 waits for a flag that the last block sets only after its own wait.
TEGEL_FN void flag_backwards(Thread t, Span<int> out, Shared<int, 1> flag) {
  const Cluster cluster(t);
  if (t.local.x == 0) flag(0) = 0;
  cluster.barrier();
  cluster.arrive();
  if (cluster.rank == 0) {
    while (atomic_load(flag(0)) == 0) {
    }
    out(t.local.x) = atomic_load(flag(0));
  }
  cluster.wait();
  if (cluster.rank == cluster.size() - 1 && t.local.x == 0) atomic_store(cluster.shared_of(0, flag)(0), 7);
  cluster.barrier();
}

TEST_F(Clusters, ABlockMayWaitForALaterOne) {
  auto out = q.allocate<int>(32);
  q.launch<flag_backwards>(Grid{.blocks = 4, .threads = 32, .cluster = 4}, out);
  EXPECT_EQ(q.download(out), std::vector<int>(32, 7));
}

TEGEL_FN void leave_early(Thread t, int owner, Span<int> out, Shared<int, 1> cell) {
  const Cluster cluster(t);
  if (cluster.rank == 1) return;
  static_cast<void>(cluster.shared_of(owner, cell));
  cluster.barrier();
  out(0) = 5;
}

TEST(ClusterOnCpu, AnEndedBlockCountsAsArrivedAndABadRankIsAFault) {
  Queue q("cpu");
  auto out = q.allocate<int>(1);
  q.launch<leave_early>(Grid{.blocks = 2, .cluster = 2}, 0, out);
  EXPECT_EQ(q.download(out)[0], 5);
  q.launch<leave_early>(Grid{.blocks = 2, .cluster = 2}, 2, out);
  EXPECT_TRUE(throws<KernelError>([&] { q.wait(); }, "no block of rank 2 in a cluster of 2"));
}

TEST_F(Clusters, BadShapesAreRefused) {
  auto out = q.allocate<int>(18, 40);
  const auto with = [&](detail::Counts cluster) {
    return [&, cluster] { q.launch<pass_around>(Grid{.blocks = 18, .threads = 40, .cluster = cluster}, 1, out); };
  };
  EXPECT_TRUE(throws<LimitError>(with(9), "(9, 1, 1) blocks", "at most 8"));
  EXPECT_TRUE(throws<ArgumentError>(with(4), "(18, 1, 1) blocks", "multiple of its cluster, (4, 1, 1)"));
  EXPECT_TRUE(throws<ArgumentError>(with(0), "1 or more"));
  const Occupancy found = q.occupancy<pass_around>(Grid{.blocks = 18, .threads = 40, .cluster = 3}, 1, out);
  EXPECT_GT(found.resident_blocks, 0);
  EXPECT_EQ(found.resident_blocks % 3, 0);
}

}  // namespace
}  // namespace tegel::test
