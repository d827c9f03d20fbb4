#include <tegel/testing.hpp>

#include "support/data.hpp"

namespace tegel::test {
namespace {

// Each shape takes another path: part of a warp, a block, a cluster, several passes, and lines side by side.
TEST(RowOps, AreClean) {
  EXPECT_TRUE(runs_clean([] {
    Queue q;
    for (const Dims& shape : {Dims{9, 21}, {2, 1801}, {2, 4099}, {1, 120001}, {1, 150, 37}}) {
      const auto values = q.upload(noise<float>(AnyLayout(shape).size(), 1));
      const auto results = q.allocate<float>(values.size());
      const auto out = view(results.data(), shape);
      ops::softmax(q, view(values.data(), shape), out, 1);
      ops::layer_norm(q, out, out);
    }
  }));
}

TEST(PlaneOps, AreClean) {
  EXPECT_TRUE(runs_clean([] {
    Queue q;
    const auto in = q.upload(noise<float>(68 * 72, 1), 68, 72);
    const auto filter = q.upload(noise<float>(3 * 5, 2), 3, 5);
    ops::transpose(q, in, q.allocate<float>(72, 68));
    ops::transpose(q, view(in.data() + 1, 133, 35), q.allocate<float>(35, 133));
    ops::conv2d(q, in, filter, q.allocate<float>(68, 72), {.padding = {1, 2}});
    ops::pool2d(q, in, q.allocate<float>(34, 36), {.size = 3, .stride = 2, .padding = 1});
  }));
}

enum class Slip { none, before_start, relaxed, unwritten, outside };

TEGEL_FN void trade(Thread t, Slip slip, Span<int> out, Shared<int, 2> cells) {
  const Cluster cluster(t);
  const auto theirs = cluster.shared_of(1 - cluster.rank, cells);
  if (slip != Slip::before_start) cluster.barrier();
  theirs(slip == Slip::outside ? 2 : 0) = cluster.rank;
  slip == Slip::relaxed ? cluster.arrive_relaxed() : cluster.arrive();
  cluster.wait();
  out(cluster.rank) = theirs(slip == Slip::unwritten ? 1 : 0) + cells(0);
  cluster.barrier();
}

CheckReport report_of(Slip slip) {
  return run_checked([&] {
    Queue q;
    q.launch<trade>(Grid{.blocks = 2, .cluster = 2}, slip, q.allocate<int>(2));
  });
}

TEST(ClusterMemory, IsCheckedLikeABlocksOwn) {
  EXPECT_EQ(report_of(Slip::none).errors(), 0);
  for (const auto& [slip, kind] : {std::pair{Slip::before_start, "race"},
                                   {Slip::relaxed, "race"},
                                   {Slip::unwritten, "uninitialized"},
                                   {Slip::outside, "out-of-bounds"}}) {
    const CheckReport report = report_of(slip);
    ASSERT_FALSE(report.findings.empty()) << kind;
    EXPECT_EQ(report.findings[0].kind, kind) << to_string(report);
  }
}

}  // namespace
}  // namespace tegel::test
