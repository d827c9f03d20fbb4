#include "support/data.hpp"

// No collective loses a sum to a small type, or to a long run.
namespace tegel::test {
namespace {

/// The first half of each warp holds 4096 and the second -4096, so that sums pass through more than an f16 holds.
TEGEL_FN void sum_halves(Thread t, Matrix<float> out) {
  const f16 x = t.lane() < 16 ? 4096 : -4096;
  const bf16 one = 1;
  const int i = t.number();
  out(0, i) = warp_reduce(t, x) + warp_reduce(t, Vec<f16, 16>(x))[15];
  const f16 scanned = warp_scan(t, x) + warp_exclusive_scan(t, x, -4096);
  out(1, i) = t.lane() < 31 ? f16(0) : scanned;
  out(2, i) = block_reduce(t, f16(i < 32 ? 4096 : (i < 64 ? -4096 : 1)));
  out(3, i) = block_scan(t, i == 0 ? bf16(256) : one);
  out(4, i) = block_exclusive_scan(t, one, 256);
}

TEST(Accumulation, ThreadsSumSmallFloatsInFloat) {
  Queue q;
  constexpr int threads = 75;
  const auto out = poisoned<float>(q, 5, threads);
  q.launch<sum_halves>(Grid{.threads = threads}, out);
  const auto found = q.download(out);
  for (int i = 0; i < 64; ++i) {
    const float running = bf16(256 + i);
    const float expected[] = {0, 0, 11, running, running};
    for (int row = 0; row < 5; ++row) ASSERT_EQ(found[row * threads + i], expected[row]) << row << " " << i;
  }
}

TEGEL_FN void sum_tensors(Block<32> blk, Span<const float> tenths, Span<const int> signs, Span<const bf16> ones,
                          Span<bf16> running, Span<float> out) {
  const float all = block_reduce(blk, tenths, 0);
  const float peak = block_reduce(blk, signs, 0U, maximum{});
  const float cancelled = block_reduce(blk, signs, 0.5F);
  const bf16 count = block_reduce(blk, ones, bf16(0));
  block_scan(blk, ones, running);
  once(blk, [&] { assign(view(out.data(), RowMajor<4>()), Registers<float, 4>{all, peak, cancelled, count}); });
}

TEST(Accumulation, TensorsAreNotNarrowedAndGoInPieces) {
  Queue q;
  const auto running = poisoned<bf16>(q, 1001);
  const auto out = poisoned<float>(q, 4);
  q.launch<sum_tensors>(Grid{}, q.upload(std::vector<float>(400'003, 0.1F)),
                        q.upload(std::vector<int>{-(1 << 30) - 3, 1 << 30}), q.upload(std::vector<bf16>(1001, 1)),
                        running, out);
  EXPECT_TRUE(near(q.download(out), {40000.3, 1 << 30, -2.5, 1000}, 0.15));
  const auto found = q.download(running);
  for (int i = 0; i < 1001; ++i) ASSERT_EQ(found[i].bits, bf16(i + 1).bits) << i;
}

/// Two warps share each row, and pass their sums through halves.
TEGEL_FN void sum_fragments(Block<64> blk, Span<const f16> ones, Matrix<float> out, Shared<f16, 2, 3> scratch) {
  using Halves = Fragment<f16, 3, 70, 64, Spread<1, 4, 1, 1>>;
  Halves values{4096};
  for_each(blk, values, [](f16& x, int /*row*/, int col) { x = col < 34 ? x : (col < 68 ? -x : f16(1)); });
  copy(blk, reduce_rows(blk, values, plus{}, scratch) + PerRow<f16, Halves>{5}, slice(out, 0));
  Fragment<f16, 1, 3, 64> sums{2048};
  mma(blk, view(ones.data(), RowMajor<1, 6>()), view(ones.data(), RowMajor<6, 3>()), sums);
  copy(blk, sums / 131072, slice(out, Range(1, 2)));
}

TEST(Accumulation, FragmentsStartFromOneValueAndSumInFloat) {
  Queue q;
  const auto out = poisoned<float>(q, 2, 3);
  q.launch<sum_fragments>(Grid{}, q.upload(std::vector<f16>(18, 1)), out);
  const double product = 2054.0 / 131072;
  EXPECT_TRUE(near(q.download(out), {7, 7, 7, product, product, product}, 0));
}

}  // namespace
}  // namespace tegel::test
