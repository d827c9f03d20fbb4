#include <algorithm>
#include <numeric>

#include "support/data.hpp"

namespace tegel::test {
namespace {

/// With many ties, both zeros, infinities and NaNs of both signs.
template <class T>
std::vector<T> awkward_keys(Index count) {
  const std::vector<float> plain = noise<float>(count, 3);
  std::vector<T> keys(count);
  for (Index i = 0; i < count; ++i) {
    if constexpr (std::is_integral_v<T>) {
      keys[i] = static_cast<T>(static_cast<std::uint64_t>(static_cast<Index>(plain[i] * 700)) * 0x9e3779b97f4a7c15U);
    } else {
      const float rare[] = {0.0F, -0.0F, INFINITY, -INFINITY, NAN, -NAN};
      keys[i] = static_cast<T>(i % 37 == 5 ? rare[i / 37 % 6] : std::rint(plain[i] * 700) / 3);
    }
  }
  return keys;
}

/// For keys of (outer, length, inner): the indices of the first `kept` along the middle axis.
template <class T>
std::vector<Index> stable_order(const std::vector<T>& keys, Index length, Index inner, Index kept, bool descending) {
  std::vector<Index> all(keys.size() / length * kept);
  for (Index line = 0; line < std::ssize(keys) / length; ++line) {
    std::vector<Index> order = counting<Index>(length);
    std::sort(order.begin(), order.end(), [&](Index i, Index j) {
      const auto at = [&](Index k) { return keys[(line / inner * length + k) * inner + line % inner]; };
      const T a = at(descending ? j : i), b = at(descending ? i : j);
      const auto precedes = [](T x, T y) { return x < y || (x == x && y != y); };
      return precedes(a, b) || (!precedes(b, a) && i < j);
    });
    for (Index i = 0; i < kept; ++i) all[(line / inner * kept + i) * inner + line % inner] = order[i];
  }
  return all;
}

/// Sorts in place, or with `k` takes the first.
template <class T, class I = Index>
void expect_sorted(Index outer, Index length, Index inner, bool descending, Index k = -1) {
  Queue q;
  const std::vector<T> keys = awkward_keys<T>(outer * length * inner);
  const Index kept = k < 0 ? length : k;
  const auto in = q.upload(keys, outer, length, inner), out = q.allocate<T>(outer, kept, inner);
  const auto indices = q.allocate<I>(outer, kept, inner);
  k < 0 ? ops::sort(q, in, in, indices, {.axis = 1, .descending = descending})
        : ops::top_k(q, in, out, indices, {.axis = 1, .largest = descending});
  const std::vector<Index> order = stable_order(keys, length, inner, kept, descending);
  const std::vector<T> found = q.download(k < 0 ? in : out);
  ASSERT_TRUE(std::ranges::equal(q.download(indices), order))
      << outer << " x " << length << " x " << inner << ", k " << k;
  for (Index i = 0; i < std::ssize(order); ++i) {
    const T& wanted = keys[(i / inner / kept * length + order[i]) * inner + i % inner];
    ASSERT_EQ(bit_cast<ops::detail::KeyBits<T>>(found[i]), bit_cast<ops::detail::KeyBits<T>>(wanted)) << i;
  }
}

TEST(Sort, IsStableForAnyLengthAndAxis) {
  for (const Index length : {1, 2, 37, 2048, 2049, 9001}) expect_sorted<float>(2, length, 1, length % 2 == 0);
  expect_sorted<float, int>(3, 5, 301, false);
  expect_sorted<float, int>(1, 6151, 2, true);
  expect_sorted<f16>(1, 6151, 1, false);
  expect_sorted<std::int64_t>(1, 6151, 1, true);
  expect_sorted<std::int8_t>(1, 55301, 1, true);
  expect_sorted<std::uint8_t>(22, 12301, 1, false);
}

struct SixBytes {
  short a, b, c;
};

TEST(Sort, TakesAllElementsAndCarriesValues) {
  Queue q;
  const std::vector<int> keys = awkward_keys<int>(Index{67} * 45);
  std::vector<SixBytes> values;
  for (short i = 0; i < 67 * 45; ++i) values.push_back({i, 0, static_cast<short>(-i)});
  const auto sorted = q.allocate<int>(45, 67);
  const auto moved = q.upload(values, 67, 45);
  ops::sort_by_key(q, q.upload(keys, 67, 45), moved, transposed(sorted), moved, {.axis = std::nullopt});
  const std::vector<Index> order = stable_order(keys, std::ssize(keys), 1, std::ssize(keys), false);
  const std::vector<int> found = q.download(sorted);
  values = q.download(moved);
  for (Index i = 0; i < std::ssize(order); ++i) {
    ASSERT_EQ(found[i % 45 * 67 + i / 45], keys[order[i]]);
    ASSERT_TRUE(values[i].a == order[i] && values[i].c == -order[i]) << i;
  }
}

TEST(TopK, TakesAnyCountInOrder) {
  for (const Index k : {0, 1, 50, 256, 300}) expect_sorted<float>(2, k == 256 ? 2 * 2048 + 3 : 8195, 1, true, k);
  expect_sorted<float, int>(1, 257, 3, false, 256);
  expect_sorted<float, int>(1, 20011, 1, false, 256);
  expect_sorted<float>(1, 90001, 1, true, 7);
  expect_sorted<float>(5, 9, 2, true, 9);
}

TEST(Sort, RefusesWhatDoesNotFit) {
  Queue q;
  const auto keys = q.allocate<float>(3, 4);
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::sort(q, keys, q.allocate<float>(4, 3)); }, "needs shape (3, 4)"));
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { ops::sort(q, slice(keys, whole, Range(0, 3)), slice(keys, whole, Range(1, 4))); }, "overlaps"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::top_k(q, keys, q.allocate<float>(3, 5), q.allocate<int>(3, 5)); },
                                    "asks for 5 elements, but axis 1 has 4"));
}

}  // namespace
}  // namespace tegel::test
