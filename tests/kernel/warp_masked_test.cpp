#include <random>

#include "support/data.hpp"

namespace tegel::test {
namespace {

/// Appends digits, so that the result shows the order. A value is (digits, the power of 3 above them).
struct Append {
  TEGEL_FN Vec<std::uint32_t, 2> operator()(Vec<std::uint32_t, 2> a, Vec<std::uint32_t, 2> b) const {
    return {a[0] * b[1] + b[0], a[1] * b[1]};
  }
};

TEGEL_FN void by_key(Thread t, Span<const Index> keys, Matrix<std::uint32_t> out) {
  const int i = t.local.x;
  const LaneMask same = warp_match(t, keys(i));
  const Vec<std::uint32_t, 2> own(std::uint32_t(i), 3U);
  out(i, 0) = same.bits;
  out(i, 1) = warp_reduce(t, same, own, Append{})[0];
  out(i, 2) = warp_scan(t, same, own, Append{})[0];
  out(i, 3) = warp_exclusive_scan(t, same, 1, 100);
  const LaneMask zeros{warp_ballot(t, keys(i) == 0)};
  out(i, 4) = warp_reduce(t, zeros, i);
  out(i, 5) = warp_exclusive_scan(t, zeros, 1, 0);
}

TEST(WarpMasked, CombinesEachSetInLaneOrder) {
  constexpr int threads = 77;
  Queue q;
  std::mt19937 random(1);
  for (const int kinds : {1, 2, 5, 40}) {
    std::vector<Index> keys(threads);
    for (Index& key : keys) key = static_cast<Index>(random() % kinds) << 33;
    std::vector<std::uint32_t> expected;
    for (int i = 0; i < threads; ++i) {
      std::uint32_t same = 0, total = 0, so_far = 0, before = 100, zeros = 0, zeros_before = 0;
      bool has_zeros = false;
      for (int j = i / 32 * 32; j < min(i / 32 * 32 + 32, threads); ++j) {
        if (keys[j] == keys[i]) same |= 1U << j % 32, total = total * 3 + j, before += j < i ? 1 : 0;
        if (j == i) so_far = total;
        if (keys[j] == 0) has_zeros = true, zeros += j, zeros_before += j < i ? 1 : 0;
      }
      expected.insert(expected.end(), {same, total, so_far, before, has_zeros ? zeros : i, zeros_before});
    }
    const auto out = q.allocate<std::uint32_t>(threads, 6);
    q.launch<by_key>(Grid{.threads = threads}, q.upload(keys), out);
    EXPECT_EQ(q.download(out), expected) << kinds;
  }
}

TEGEL_FN void disagrees(Thread t, Span<int> out, LaneMask first, LaneMask second) {
  out(t.local.x) = warp_reduce(t, t.lane() == 0 ? first : second, 1);
}

TEST(WarpMasked, TheCpuRefusesSetsThatDisagree) {
  Queue q("cpu");
  q.launch<disagrees>(Grid{.threads = 2}, q.allocate<int>(2), LaneMask{3}, LaneMask{2});
  EXPECT_TRUE(throws<Error>([&] { q.wait(); }, "lane 0 names lane 1"));
  q.launch<disagrees>(Grid{.threads = 2}, q.allocate<int>(2), LaneMask{1}, LaneMask{3});
  EXPECT_TRUE(throws<Error>([&] { q.wait(); }, "lane 1 names lane 0"));
}

}  // namespace
}  // namespace tegel::test
