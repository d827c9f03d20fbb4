#include <numeric>

#include "support/data.hpp"

namespace tegel::test {
namespace {

TEGEL_FN void add_one(Thread t, Span<int> values) { ++values(t.global.x); }

TEST(Pinned, ItsElementsWaitForEachCopy) {
  constexpr int count = 1'000'003;
  Queue q;
  Queue other;
  const PinnedBuffer<int> host = q.allocate_pinned<int>(count);
  const auto values = q.allocate<int>(count);
  const auto again = other.allocate<int>(count);
  std::iota(host.begin(), host.end(), 0);
  q.upload(host, values);
  host[count - 1] = -1;
  // Each launch needs all that the one before it wrote.
  for (int i = 0; i < 3; ++i) q.launch<add_one, LaunchOptions{.dependent_launch = true}>(Grid::over(count), values);
  q.download(values, host);
  other.upload(host, again);
  EXPECT_EQ(other.download(again), counting<int>(count, 3));
  EXPECT_EQ(std::vector(host.begin(), host.end()), counting<int>(count, 3));
  q.download(values, q.allocate_pinned<int>(count));
}

TEST(Pinned, RefusesWhatDoesNotFit) {
  Queue q;
  const auto matrix = q.allocate<int>(2, 3);
  EXPECT_TRUE(throws<ArgumentError>([&] { q.download(matrix, q.allocate_pinned<int>(5)); }, "5 values", "needs 6"));
  EXPECT_TRUE(throws<ArgumentError>([&] { q.download(transposed(matrix), q.allocate_pinned<int>(6)); }, "row-major"));
  EXPECT_TRUE(throws<ArgumentError>([&] { q.allocate_pinned<int>(-1); }, "-1 elements"));
  EXPECT_TRUE(throws<OutOfMemoryError>([&] { q.allocate_pinned<int>(Index{1} << 62); }, "no pinned memory"));
  EXPECT_EQ(q.upload(q.allocate_pinned<int>(0)).size(), 0);
}

}  // namespace
}  // namespace tegel::test
