#include <random>

#include "support/data.hpp"

namespace tegel::test {
namespace {

// Short and long lines, few and many, along the last axis and across it, each take kernels of their own.
TEST(StreamAxes, SumsAndScansOfRandomShapes) {
  Queue q;
  std::mt19937 random(2);
  const auto up_to = [&](int bits) { return 1 + static_cast<Index>(random() % (1U << random() % (bits + 1))); };
  for (int round = 0; round < 40; ++round) {
    const Index length = round % 8 == 0 ? 20'000 + up_to(15) : up_to(11) * (round % 3 == 0 ? 4 : 1);
    const Index inner = round % 2 == 0 ? 1 : min(up_to(9), 60'000 / length + 1) * (round % 3 == 0 ? 4 : 1);
    const Index outer = min(up_to(9), 60'000 / (length * inner) + 1);
    std::vector<int> values(outer * length * inner);
    for (int& value : values) value = static_cast<int>(random() % 1000);
    std::vector<int> running = values;
    std::vector<int> totals(outer * inner);
    for (Index i = 0; i < std::ssize(values); ++i)
      running[i] = totals[i / (length * inner) * inner + i % inner] += values[i];
    const auto in = q.upload(values, outer, length, inner);
    const auto scanned = q.allocate<int>(outer, length, inner);
    const auto sums = q.allocate<int>(outer, inner);
    scan(q, in, scanned, plus{}, along(1));
    reduce(q, in, sums, along(1));
    EXPECT_TRUE(q.download(scanned) == running) << to_string(in.shape());
    EXPECT_TRUE(q.download(sums) == totals) << to_string(in.shape());
  }
}

}  // namespace
}  // namespace tegel::test
