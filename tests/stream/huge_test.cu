// Streams of more than 2^32 elements.
#include "stream/streams.hpp"

namespace tegel::test {
namespace {

using Byte = std::uint8_t;
constexpr Index size = (Index{1} << 32) + 1001;

struct OneButTwoNearTheEnd {
  TEGEL_FN Byte operator()(Index i) const { return i == size - 3 ? 2 : 1; }
};

struct IsOne {
  TEGEL_FN bool operator()(Byte x) const { return x == 1; }
};

class HugeStreams : public ::testing::Test {
 protected:
  void SetUp() override {
    if (q.device().kind != DeviceKind::cuda || q.device().memory_bytes < 3 * size) GTEST_SKIP() << "needs a large GPU";
    in = q.allocate<Byte>(size);
    out = q.allocate<Byte>(size);
    map(q, in, OneButTwoNearTheEnd{}, iota(size));
  }

  std::vector<Byte> four_at(Index i) { return q.download(view(out.data() + i, 4)); }

  Queue q;
  Buffer<Byte> in;
  Buffer<Byte> out;
  Stored<Index> number = filled<Index>(q, 1, -1);
};

TEST_F(HugeStreams, AreReducedAndCounted) {
  reduce(q, in, number);
  EXPECT_EQ(number.read()[0], size + 1);
  argmax(q, in, number);
  EXPECT_EQ(number.read()[0], size - 3);
  const auto counts = filled<Index>(q, 3, -1);
  histogram(q, in, counts, 0, 3);
  EXPECT_EQ(counts.read(), (std::vector<Index>{0, size - 1, 1}));
}

TEST_F(HugeStreams, AreScannedAndCompacted) {
  scan(q, in, out);
  EXPECT_EQ(four_at(size - 4), (std::vector<Byte>{998 % 256, 1000 % 256, 1001 % 256, 1002 % 256}));
  compact(q, in, out, number, IsOne{});
  EXPECT_EQ(number.read()[0], size - 1);
  EXPECT_EQ(four_at(size - 4), (std::vector<Byte>{1, 1, 1, 1002 % 256}));
}

TEST_F(HugeStreams, AreScatteredAndGathered) {
  scatter(q, in, iota(size), out, unique_indices);
  EXPECT_EQ(four_at(size - 4), (std::vector<Byte>{1, 2, 1, 1}));
  ops::fill(q, out, 0);
  gather(q, in, iota(size), out);
  EXPECT_EQ(four_at(size - 4), (std::vector<Byte>{1, 2, 1, 1}));
  const Stored<Index> places(q, {size - 1, 5, size - 1});
  scatter(q, Stored<Byte>(q, {7, 8, 9}), places, out, deterministic);
  EXPECT_EQ(four_at(size - 4), (std::vector<Byte>{1, 2, 1, 9}));
}

}  // namespace
}  // namespace tegel::test
