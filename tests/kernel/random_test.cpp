#include <algorithm>

#include "support/data.hpp"

namespace tegel::test {
namespace {

using Words = Vec<std::uint32_t, 4>;

TEGEL_FN void draw_words(Thread /*t*/, Philox random, std::uint64_t counter, Span<Words> out) {
  out(0) = random.words(counter);
}

// The known answers that Philox's authors published for 4 x 32 bits and 10 rounds.
TEST(Philox, GivesThePublishedWords) {
  Queue q;
  auto out = q.allocate<Words>(1);
  const auto gives = [&](Philox random, std::uint64_t counter, Words expected) {
    q.launch<draw_words>(Grid::over(1), random, counter, out);
    return all(q.download(out)[0] == expected);
  };
  EXPECT_TRUE(gives({}, 0, {0x6627e8d5U, 0xe169c58dU, 0xbc57ac4cU, 0x9b00dbd8U}));
  EXPECT_TRUE(gives({~0UL, ~0UL}, ~0UL, {0x408f276dU, 0x41c83b0eU, 0xa20bc7c6U, 0x6d5451fdU}));
  EXPECT_TRUE(gives({0x299f31d0a4093822, 0x0370734413198a2e}, 0x85a308d3243f6a88,
                    {0xd16cfe09U, 0x94fdccebU, 0x5001e420U, 0x24126ea1U}));
}

TEGEL_FN void draw_floats(Block<64> blk, Philox random, Matrix<float> uniform, Matrix<float> normal) {
  const Fragment<float, 1, 333, 64> like{};
  const auto place = col_index(blk, like) + row_index(blk, like) + 333 * blk.index.x;
  copy(blk, random.uniform(place), tile<1, 333>(uniform, blk.index.x, 0));
  copy(blk, random.normal(place), tile<1, 333>(normal, blk.index.x, 0));
}

TEST(Philox, FillsFragmentsWithTheRightDistributions) {
  constexpr Index count = 100 * 333;
  const Philox random{.seed = 7, .stream = 1};
  Queue q;
  auto on_uniform = q.allocate<float>(100, 333);
  auto on_normal = q.allocate<float>(100, 333);
  q.launch<draw_floats>(Grid{.blocks = 100}, random, on_uniform, on_normal);
  std::vector<float> uniform = q.download(on_uniform), normal = q.download(on_normal);
  for (Index i = 0; i < count; ++i) {
    ASSERT_EQ(uniform[i], random.uniform(i));
    ASSERT_NEAR(normal[i], random.normal(i), 1e-5);
  }
  // Kolmogorov and Smirnov's test, at a level of 0.001.
  std::sort(uniform.begin(), uniform.end());
  std::sort(normal.begin(), normal.end());
  for (Index i = 0; i < count; ++i) {
    const double share = static_cast<double>(i) / count;
    ASSERT_NEAR(uniform[i], share, 1.95 / std::sqrt(count));
    ASSERT_NEAR(std::erfc(-normal[i] / std::sqrt(2.0)) / 2, share, 1.95 / std::sqrt(count));
  }
}

}  // namespace
}  // namespace tegel::test
