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

/// Keeps the first of its operands that is not 0, and so shows their order.
struct FirstSet {
  TEGEL_FN int operator()(int a, int b) const { return a != 0 ? a : b; }
};

TEST(StreamAxes, ScansOfManyShortLines) {
  Queue q;
  for (const Index length : {1, 2, 3, 5, 12, 129, 255, 601}) {
    const Index count = 2500 / length + 3;
    std::vector<int> values(count * length), before(values.size()), first(values.size());
    for (Index i = 0; i < std::ssize(values); ++i) {
      values[i] = i * i % 97 < 3 ? static_cast<int>(i) : 0;
      before[i] = i % length == 0 ? 0 : before[i - 1] + values[i - 1];
      first[i] = i % length == 0 ? values[i] : FirstSet{}(first[i - 1], values[i]);
    }
    const auto in = q.upload(values, count, length);
    const auto out = q.allocate<int>(count, length);
    exclusive_scan(q, in, out, plus{}, along(1));
    EXPECT_TRUE(q.download(out) == before) << length;
    scan(q, in, out, with_identity(FirstSet{}, 0), along(1));
    EXPECT_TRUE(q.download(out) == first) << length;
  }
}

}  // namespace
}  // namespace tegel::test
