#include "stream/streams.hpp"

namespace tegel::test {
namespace {

std::vector<int> shuffled(Index count) {
  auto values = counting<int>(count);
  const auto picks = random_integers(count, 0, 1 << 30);
  for (Index i = 1; i < count; ++i) std::swap(values[i], values[picks[i] % (i + 1)]);
  return values;
}

// The larger size goes through windows on a GPU, and with real threads.
TEST(Scatter, PlacesAPermutationThatIsPartlyInOrder) {
  Queue q;
  for (const Index count : {Index{0}, Index{1027}, size_for_device(30'011, q.device().cache_bytes / 3 + 70'001)}) {
    auto indices = shuffled(count - count / 3);
    for (Index i = count - count / 3; i < count; ++i) indices.push_back(static_cast<int>(i));
    std::vector<int> expected(count, -1);
    if (count > 0) indices[5] = -1;
    for (Index i = 0; i < count; ++i) {
      if (indices[i] >= 0) expected[indices[i]] = static_cast<int>(i);
    }
    const auto target = filled(q, count, -1);
    scatter(q, Stored<int>(q, counting<int>(count)), Stored<int>(q, indices), target, unique_indices, skipped);
    EXPECT_TRUE(target.read() == expected) << count;
  }
}

TEST(Scatter, FollowsTheRuleForABadIndex) {
  Queue q;
  const Stored<int> values(q, {1, 2, 3});
  const Stored<int> indices(q, {2, -3, 4});
  const auto with = [&](auto rule) {
    const auto cells = filled(q, 12, 0);
    scatter(q, values, indices, view(cells.data() + 4, 4), unique_indices, rule);
    return cells.read();
  };
  EXPECT_EQ(with(skipped), (std::vector<int>{0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0}));
  EXPECT_EQ(with(clamped), (std::vector<int>{0, 0, 0, 0, 2, 0, 1, 3, 0, 0, 0, 0}));
  EXPECT_EQ(with(wrapped), (std::vector<int>{0, 0, 0, 0, 3, 2, 1, 0, 0, 0, 0, 0}));

  auto many = counting<int>(40'000);
  for (int i = 777; i < 40'000; i += 3) many[i] += 50'000;
  const auto cells = filled(q, 100'000, 0);
  scatter(q, view(values.data(), 1), Stored<int>(q, many), view(cells.data(), 40'000), unique_indices);
  EXPECT_TRUE(throws<KernelError>([&] { q.wait(); }, "scatter: the index at position 777 is 50777", "less than 40000"));
  std::vector<int> expected(100'000);
  for (int i = 0; i < 40'000; ++i) expected[i] = many[i] == i ? 1 : 0;
  EXPECT_TRUE(cells.read() == expected);
}

TEST(Scatter, RefusesBadOperandsAndWritesNothing) {
  Queue q;
  const auto x = filled(q, 12, 0);
  const auto at = [&](Index offset, Index count) { return view(x.data() + offset, count); };
  EXPECT_TRUE(throws<ArgumentError>([&] { scatter(q, at(0, 2), at(2, 3), at(8, 4), unique_indices); }, "(2) and (3)"));
  EXPECT_TRUE(
      throws<ArgumentError>([&] { scatter(q, at(0, 2), at(2, 2), at(3, 4), unique_indices); }, "overlaps input 2"));
  EXPECT_TRUE(
      throws<ArgumentError>([&] { scatter(q, at(0, 2), at(2, 2), at(8, 0), unique_indices, wrapped); }, "no element"));
}

TEST(Scatter, CombinesAtomically) {
  Queue q;
  const auto sums = filled(q, 2, 0.0F);
  scatter(q, Stored<float>(q, {1, 2, 3}), Stored<int>(q, {0, 0, 1}), sums, combine(plus{}));
  EXPECT_EQ(sums.read(), (std::vector<float>{3, 3}));

  const auto indices = random_integers(40'009, 0, 12'000);
  std::vector<float> expected(12'000, 1);
  for (const int index : indices) expected[index] += 2;
  const auto counts = filled(q, 12'000, 1.0F);
  scatter(q, Stored<float>(q, {2}), Stored<int>(q, indices), counts, combine(plus{}));
  EXPECT_TRUE(counts.read() == expected);
}

TEST(Scatter, IsDeterministicAsIfInIndexOrder) {
  Queue q;
  for (const Index places : {3, 70'000}) {
    const Index count = size_for_device(5'003, 300'007);
    const auto maps = random_maps(count);
    const auto indices = random_integers(count, -1, places);
    std::vector<Affine> last(places, Affine{3, 4});
    std::vector<Affine> all = last;
    for (Index i = 0; i < count; ++i) {
      if (indices[i] < 0) continue;
      last[indices[i]] = maps[i];
      all[indices[i]] = Then{}(all[indices[i]], maps[i]);
    }
    const Stored<Affine> values(q, maps);
    const auto replaced = filled(q, places, Affine{3, 4});
    const auto combined = filled(q, places, Affine{3, 4});
    scatter(q, values, Stored<int>(q, indices), replaced, deterministic, skipped);
    scatter(q, values, Stored<int>(q, indices), combined, deterministic(Then{}), skipped);
    EXPECT_TRUE(replaced.read() == last) << places;
    EXPECT_TRUE(combined.read() == all) << places;
  }
}

TEST(Scatter, WritesLanesOfSeveralTargetsByCoordinate) {
  using Cell = Vec<int, 2>;
  Queue q;
  const auto cells = filled(q, 2 * 2 * 4, 9);
  const auto marks = filled(q, {2, 2}, 0.0F);
  const auto image = view(reinterpret_cast<Vec<int, 4>*>(cells.data()), 2, 2);
  const Stored<Cell> values(q, {Cell(1, 2), Cell(3, 4), Cell(5, 6)});
  const Stored<Cell> places(q, {Cell(0, 1), Cell(1, 1), Cell(0, 2)});
  const auto into = [&](const AnyTensor<float>& second) {
    scatter(q, zipped(values, iota(3)), places, outputs(lanes<"wx">(image), second), unique_indices);
  };
  into(view(marks.data(), {2, 2}, {1, 2}));
  EXPECT_TRUE(throws<KernelError>([&] { q.wait(); }, "position 2 is (0, 2)", "the shape (2, 2)"));
  EXPECT_EQ(cells.read(), (std::vector<int>{9, 9, 9, 9, 2, 9, 9, 1, 9, 9, 9, 9, 4, 9, 9, 3}));
  EXPECT_EQ(marks.read(), (std::vector<float>{0, 0, 0, 1}));
  EXPECT_TRUE(throws<ArgumentError>([&] { into(view(marks.data(), 4)); }, "target 2 has shape (4)"));
}

TEST(Gather, FollowsTheRuleForABadIndex) {
  Queue q;
  const Stored<float> source(q, {10, 11, 12, 13, 14, 15});
  const Stored<Index> indices(q, {1, 7, -1, 4});
  const auto with = [&](auto rule) {
    const auto out = filled(q, 4, 0.0F);
    gather(q, view(source.data(), {3, 2}, {1, 3}), indices, out, rule);
    return out.read();
  };
  EXPECT_EQ(with(skipped), (std::vector<float>{13, 0, 0, 12}));
  EXPECT_EQ(with(clamped), (std::vector<float>{13, 15, 10, 12}));
  EXPECT_EQ(with(wrapped), (std::vector<float>{13, 13, 15, 12}));
  EXPECT_EQ(with(fill(-1)), (std::vector<float>{13, -1, -1, 12}));
  EXPECT_TRUE(throws<KernelError>([&] { with(refused); }, "gather: the index at position 1 is 7", "less than 6"));
  EXPECT_TRUE(
      throws<ArgumentError>([&] { gather(q, source, indices, view(source.data(), 4)); }, "overlaps the source"));
}

TEST(Gather, TakesStructsByCoordinate) {
  Queue q;
  const auto maps = random_maps(3 * 5 * 7);
  const auto picks = random_integers(2003, 0, 105);
  std::vector<Coord<3>> places;
  std::vector<Affine> expected;
  for (const int pick : picks) {
    places.emplace_back(pick / 35, pick / 7 % 5, pick % 7);
    expected.push_back(maps[pick]);
  }
  const Stored<Affine> source(q, maps, {3, 5, 7});
  const Stored<Coord<3>> indices(q, places);
  const auto out = filled(q, 2003, Affine{});
  gather(q, source, indices, out);
  EXPECT_TRUE(out.read() == expected);
  EXPECT_TRUE(throws<ArgumentError>([&] { gather(q, source.buffer, indices, out); }, "(105)", "has 3 coordinates"));
}

}  // namespace
}  // namespace tegel::test
