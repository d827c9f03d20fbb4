#include "support/data.hpp"

namespace tegel::test {
namespace {

using Ints = std::vector<int>;

TEGEL_FN void shuffles(Thread t, Matrix<int> out) {
  const int i = t.number();
  out(0, i) = warp_shuffle_down(t, i, 16);
  out(1, i) = warp_shuffle_up(t, i, 3);
  out(2, i) = warp_shuffle_xor(t, i, 9);
  out(3, i) = static_cast<int>(warp_shuffle(t, Index{i} << 33, 7) >> 33);
  out(4, i) = static_cast<int>(warp_ballot(t, i % 3 == 0));
  out(5, i) = static_cast<int>(warp_any(t, i == 40)) + 2 * static_cast<int>(warp_all(t, i != 5));
  out(6, i) = warp_shuffle_down(t, i, 33);
}

TEST(Warp, ShufflesAndVotesInFullAndShortWarps) {
  Queue q;
  constexpr int threads = 44;
  auto out = q.allocate<int>(7, threads);
  q.launch<shuffles>(Grid{.blocks = 1, .threads = {11, 2, 2}}, out);
  const Ints found = q.download(out);
  for (int i = 0; i < threads; ++i) {
    const int first = i / 32 * 32;
    const auto from = [&](int other) { return other >= first && other < min(first + 32, threads) ? other : i; };
    const Ints expected{
        from(i + 16), from(i - 3), from(i ^ 9), first + 7, i < 32 ? 0x49249249 : 0x492, i < 32 ? 0 : 3, i};
    for (int row = 0; row < 7; ++row) EXPECT_EQ(found[row * threads + i], expected[row]) << row << " " << i;
  }
}

/// x -> scale x + shift. Composing them is associative but not commutative, so any wrong order shows.
struct Affine {
  unsigned scale, shift;
  bool operator==(const Affine&) const = default;
};

struct Then {
  TEGEL_FN Affine operator()(Affine f, Affine g) const { return {g.scale * f.scale, g.scale * f.shift + g.shift}; }
};

TEGEL_FN Affine affine(Index i) { return {static_cast<unsigned>(2 * i + 3), static_cast<unsigned>(i * i + 1)}; }

Affine composed(Index first, Index end, Affine start = {1, 0}) {
  for (Index i = first; i < end; ++i) start = Then{}(start, affine(i));
  return start;
}

TEGEL_FN void combine(Thread t, Matrix<Affine> out) {
  const Index i = t.global.x;
  out(i, 0) = warp_reduce(t, affine(i), Then{});
  out(i, 1) = warp_scan(t, affine(i), Then{});
  out(i, 2) = warp_exclusive_scan(t, affine(i), {5, 7}, Then{});
  out(i, 3) = block_reduce(t, affine(i), Then{});
  out(i, 4) = block_scan(t, affine(i), Then{});
  out(i, 5) = block_exclusive_scan(t, affine(i), {5, 7}, Then{});
  out(i, 6) = block_broadcast(t, affine(i), t.count() - 1);
}

TEST(Collectives, CombineInThreadOrderForAnyBlockSize) {
  Queue q;
  for (const int threads : {1, 5, 32, 33, 100, 1024}) {
    auto out = q.allocate<Affine>(3 * threads, 7);
    q.launch<combine>(Grid{.blocks = 3, .threads = threads}, out);
    const auto found = q.download(out);
    for (int i = 0; i < 3 * threads; ++i) {
      const int block = i / threads * threads;
      const int warp = block + (i - block) / 32 * 32;
      const std::vector<Affine> expected{composed(warp, min(warp + 32, block + threads)),
                                         composed(warp, i + 1),
                                         composed(warp, i, {5, 7}),
                                         composed(block, block + threads),
                                         composed(block, i + 1),
                                         composed(block, i, {5, 7}),
                                         affine(block + threads - 1)};
      for (int j = 0; j < 7; ++j) ASSERT_TRUE(found[i * 7 + j] == expected[j]) << threads << " " << i << " " << j;
    }
  }
}

TEGEL_FN void whole_block(Block<64> blk, Span<const int> values, Span<Affine> steps, Span<int> out,
                          Shared<int, 8> staged) {
  const int most = block_reduce(blk, tile<8>(values, 0), -100, maximum{});
  copy(blk, tile<8>(values, 0), staged, fill(-100));
  blk.barrier();
  const int most_staged = block_reduce(blk, staged, -200, maximum{});
  Fragment<int, 5, 77, 64> counts{};
  for_each(blk, counts, [](int& count, int row, int col) { count = row * 77 + col; });
  const int sum = block_reduce(blk, counts, 1000);
  const int ticket = block_broadcast(blk, [&] { return atomic_add(out(0), 1); });
  for_each(blk, steps.size(), [&](Index i) { steps(i) = affine(i + ticket - 41); });
  blk.barrier();
  block_scan(blk, steps, steps, Then{});
  const int none = block_reduce(blk, slice(values, Range(0, 0)), 9);
  once(blk, [&] {
    out(1) += most;
    out(2) += most_staged;
    out(3) += sum;
    out(4) += none;
  });
}

TEST(Collectives, WorkOnTensorsAndFragmentsInBlockLevelKernels) {
  Queue q;
  auto steps = q.allocate<Affine>(203);
  auto out = q.upload(Ints{41, 0, 0, 0, 0});
  q.launch<whole_block>(Grid{.blocks = 1}, q.upload(counting<int>(5, -5)), steps, out);
  EXPECT_EQ(q.download(out), (Ints{42, -1, -1, 1000 + 384 * 385 / 2, 9}));
  const auto found = q.download(steps);
  for (int i = 0; i < 203; ++i) ASSERT_TRUE(found[i] == composed(0, i + 1)) << i;
}

TEGEL_FN void sum_matrix(Block<96> blk, Tensor<const bf16, Strided<dyn, dyn>> in, Span<float> out) {
  const float sum = block_reduce(blk, in, 0.0F);
  once(blk, [&] { out(0) = sum; });
}

TEST(Collectives, ReduceLongRowsInTheTypeOfTheInitialValue) {
  Queue q;
  const auto in = q.upload(counting<bf16>(256), 2, 128);
  auto out = q.allocate<float>(1);
  q.launch<sum_matrix>(Grid{.blocks = 1}, slice(in, whole, Range(0, 101)), out);
  EXPECT_EQ(q.download(out)[0], 2 * 5050 + 101 * 128);
}

TEGEL_FN void visit(Block<32> blk, Tensor<int, RowMajor<dyn, dyn, dyn>> out, Index rows) {
  for_each(blk, Coord{out.extent(0), rows, out.extent(2)},
           [&](Index i, Index j, Index k) { out(i, j, k) += 1 + 100 * i + 10 * j + k; });
}

TEST(ForEach, VisitsEachCoordinateOnce) {
  Queue q;
  auto out = q.upload(Ints(3 * 5 * 7), 3, 5, 7);
  q.launch<visit>(Grid{.blocks = 1}, out, 5);
  q.launch<visit>(Grid{.blocks = 1}, out, -1);
  const Ints found = q.download(out);
  for (int i = 0; i < 105; ++i) EXPECT_EQ(found[i], 1 + i / 35 * 100 + i / 7 % 5 * 10 + i % 7);
}

TEGEL_FN void unrolled(Thread t, Span<int> out) {
  Registers<int, 4> squares{};
  unroll<4>([&](auto i) { squares(i) = Const<i * i>::value; });
  out(t.global.x) = squares(3) + squares(2);
}

TEST(Unroll, PassesConstants) {
  Queue q;
  auto out = q.allocate<int>(1);
  q.launch<unrolled>(Grid::over(1), out);
  EXPECT_EQ(q.download(out)[0], 13);
}

template <int Lanes>
TEGEL_FN void combine_in_groups(Thread t, Matrix<Affine> out) {
  const int i = t.number();
  out(i, 0) = warp_reduce<Lanes>(t, affine(i), Then{});
  out(i, 1) = warp_scan<Lanes>(t, affine(i), Then{});
  out(i, 2) = warp_exclusive_scan<Lanes>(t, affine(i), {5, 7}, Then{});
}

template <int Lanes>
void expect_groups() {
  Queue q;
  constexpr int threads = 45;
  auto out = q.allocate<Affine>(threads, 3);
  launch<combine_in_groups<Lanes>>(q, Grid{.threads = threads}, out);
  const auto found = q.download(out);
  for (int i = 0; i < threads; ++i) {
    const int first = i / Lanes * Lanes;
    const Affine expected[] = {composed(first, min(first + Lanes, threads)), composed(first, i + 1),
                               composed(first, i, {5, 7})};
    for (int j = 0; j < 3; ++j) ASSERT_TRUE(found[i * 3 + j] == expected[j]) << Lanes << " " << i << " " << j;
  }
}

TEST(Collectives, CombineWithinGroupsOfLanes) {
  expect_groups<1>();
  expect_groups<8>();
  expect_groups<16>();
}

}  // namespace
}  // namespace tegel::test
