#include "stream/streams.hpp"

// No stream loses a total to a small type, or to a long run.
namespace tegel::test {
namespace {

TEST(Accumulation, AScanDownColumnsGoesInPieces) {
  Queue q;
  const Index rows = 70'001;
  const auto x = filled(q, {rows, q.device().kind == DeviceKind::cuda ? 8 * q.device().compute_units + 1 : 9}, 0.1F);
  scan(q, x, x, along(0));
  const auto found = x.read();
  for (Index row = 0; row < rows; ++row) {
    const double exact = 0.1 * static_cast<double>(row + 1);
    ASSERT_NEAR(found[(row + 1) * x.extent(1) - 1], exact, 1e-5 * exact) << row;
  }
}

TEST(Accumulation, OutputsAndIdentitiesNarrowNoInput) {
  Queue q;
  const Stored<int> signs(q, {-(1 << 30) - 3, 1 << 30});
  const auto peak = filled(q, 1, 9U);
  reduce(q, signs, peak, maximum{});
  EXPECT_EQ(peak.read()[0], 1U << 30);
  reduce(q, view(signs.data(), 0), peak, maximum{});
  EXPECT_EQ(peak.read()[0], 0U);
  const auto sum = filled(q, 1, 9.0F);
  reduce(q, signs, sum);
  EXPECT_EQ(sum.read()[0], -3);
  reduce(q, filled(q, 101, 0.5F), sum, with_identity(plus{}, 0));
  EXPECT_EQ(sum.read()[0], 50.5F);
}

TEST(Accumulation, AHistogramPlacesWideIntegersExactly) {
  Queue q;
  constexpr int bins = 7;
  for (const auto& [low, high] :
       {std::pair{INT64_MAX - 1000, INT64_MAX - 1}, {INT64_MIN + 1, INT64_MAX - 1}, {-2, 1}}) {
    const __int128_t width = __int128_t{high} - low;
    std::vector<Index> values;
    std::vector<Index> expected(bins);
    for (int edge = 0; edge <= bins; ++edge) {
      for (const int beside : {-1, 0, 1}) {
        const __int128_t offset = width * edge / bins + beside;
        values.push_back(static_cast<Index>(low + offset));
        if (offset >= 0 && offset <= width) ++expected[min(static_cast<int>(offset * bins / width), bins - 1)];
      }
    }
    const auto counts = filled<Index>(q, bins, -1);
    histogram(q, Stored<Index>(q, values), counts, low, high);
    EXPECT_EQ(counts.read(), expected) << low;
  }
}

TEST(Accumulation, AScatterRoundsEachTotalOnce) {
  Queue q;
  const auto first = filled(q, 20'001, 0);
  const auto sums = filled(q, 2, 3.0F);
  scatter(q, Stored<float>(q, {0.1F}), first, sums, combine(plus{}));
  EXPECT_TRUE(near(sums.read(), {2003.1, 3}, 2e-4));

  using Pair = Vec<bf16, 2>;
  const auto pairs = filled(q, 1, Pair(24));
  scatter(q, repeated(1), view(first.data(), 1000), lanes<"y">(pairs), deterministic(plus{}));
  EXPECT_TRUE(all(pairs.read()[0] == Pair(24, 1024)));

  const auto peak = filled(q, 1, 2U);
  scatter(q, Stored<int>(q, {-1, 5}), view(first.data(), 2), peak, combine(maximum{}));
  EXPECT_EQ(peak.read()[0], 5U);
}

}  // namespace
}  // namespace tegel::test
