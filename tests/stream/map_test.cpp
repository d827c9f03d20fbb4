#include "stream/streams.hpp"

namespace tegel::test {
namespace {

struct Digits {
  TEGEL_FN int operator()(int a, int b, int c) const { return 10000 * a + 100 * b + c; }
};

TEST(Map, BroadcastsOverAnyStridesAndAlignment) {
  Queue q;
  const Stored<int> numbers(q, random_integers(9000, 0, 100));
  const std::vector<int> host = numbers.read();
  for (const Index cols : {1, 3, 4, 37, 1030}) {
    for (const Index shift : {0, 1, 3}) {
      const Index pitch = cols + shift;
      const auto out = filled(q, 5 * pitch + 4, -1);
      map(q, view(out.data() + shift, {5, cols}, {pitch, 1}), Digits{}, view(numbers.data() + 2, {5, cols}, {1, 5}),
          view(numbers.data() + 2000, Dims(cols), Dims(-1)), view(numbers.data(), Dims(5, 1)));
      std::vector<int> expected(out.size(), -1);
      for (Index i = 0; i < 5 * cols; ++i) {
        const Index row = i / cols;
        const Index col = i % cols;
        expected[shift + row * pitch + col] = Digits{}(host[2 + row + 5 * col], host[2000 - col], host[row]);
      }
      EXPECT_EQ(out.read(), expected) << cols << " " << shift;
    }
  }
}

TEST(Map, RefusesBadOperandsAndWritesNothing) {
  Queue q;
  const Stored<int> x(q, counting<int>(24));
  const auto at = [&](Index offset, const Dims& shape) { return view(x.data() + offset, shape); };
  const auto with = [&](const AnyTensor<int>& out, const AnyTensor<int>& in) {
    return [=, &q] { map(q, out, Digits{}, at(20, Dims(1)), in, at(21, Dims(1))); };
  };
  EXPECT_TRUE(throws<ArgumentError>(with(at(0, {2, 3}), at(8, Dims(2))), "input 2 has shape (2)", "(2, 3)"));
  EXPECT_TRUE(throws<ArgumentError>(with(at(0, Dims(3)), at(8, {1, 3})), "does not broadcast"));
  EXPECT_TRUE(throws<ArgumentError>(with(at(0, {2, 3}), at(1, {2, 3})), "the output overlaps input 2"));
  EXPECT_TRUE(throws<ArgumentError>(with(at(0, {2, 3}), at(0, Dims(3))), "overlaps"));
  EXPECT_TRUE(throws<ArgumentError>(with(view(x.data(), Dims(3), Dims(0)), at(8, Dims(3))), "repeat elements"));
  with(at(0, {0, 3}), at(8, Dims(3)))();
  EXPECT_EQ(x.read(), counting<int>(24));
  with(at(1, Dims(2)), at(1, Dims(2)))();
  EXPECT_EQ(x.read()[2], 200221);
}

struct Twice {
  TEGEL_FN int operator()(int x) const { return 2 * x; }
};

struct SumAndPlace {
  TEGEL_FN auto operator()(int a, Index b, Coord<2> at) const { return results(a + b, 10 * at[0] + at[1]); }
};

TEST(Map, WritesSeveralOutputsOfAChainInASubdomain) {
  Queue q;
  const Stored<int> in(q, {100, 200, 300, 400});
  const auto sums = filled<float>(q, {3, 4}, -1);
  const auto places = filled<short>(q, {3, 4}, -1);
  const auto run = [&](const AnyTensor<float>& first, const Dims& begin, const Dims& end) {
    map(q, subdomain(outputs(first, places), begin, end), SumAndPlace{}, mapped(Twice{}, in), iota(3, 4),
        coordinates<2>());
  };
  run(sums, {1, 1}, {3, 3});
  EXPECT_EQ(sums.read(), (std::vector<float>{-1, -1, -1, -1, -1, 405, 606, -1, -1, 409, 610, -1}));
  EXPECT_EQ(places.read(), (std::vector<short>{-1, -1, -1, -1, -1, 11, 12, -1, -1, 21, 22, -1}));
  EXPECT_TRUE(throws<ArgumentError>([&] { run(sums, {1, 1}, {3, 5}); }, "(3, 5)", "not within the shape (3, 4)"));
  EXPECT_TRUE(throws<ArgumentError>([&] { run(view(sums.data(), 4, 3), {0, 0}, {1, 1}); }, "(4, 3)"));
}

struct Pair {
  TEGEL_FN Vec<float, 2> operator()(float a, float b) const { return Vec<float, 2>(a, b); }
};

TEST(Map, ResizesAndCountsLinearRanges) {
  Queue q;
  const Stored<float> in(q, counting<float>(18, 1), {2, 9});
  const auto out = filled<Vec<float, 2>>(q, {3, 5}, -1);
  map(q, out, Pair{}, resized(in, 3, 5), linspace(-1, 2, 3, -2));
  const std::vector<float> nearest{1, 3, 5, 7, 9, 10, 12, 14, 16, 18, 10, 12, 14, 16, 18};
  const std::vector<float> heights{-1, 0.5F, 2};
  const auto found = out.read();
  for (int i = 0; i < 15; ++i) {
    EXPECT_EQ(found[i].x, nearest[i]) << i;
    EXPECT_EQ(found[i].y, heights[i / 5]) << i;
  }
  const auto inside = view(reinterpret_cast<float*>(out.data()), 2, 9);
  EXPECT_TRUE(
      throws<ArgumentError>([&] { map(q, out, Pair{}, resized(inside, 3, 5), linspace(0, 1, 5)); }, "overlaps"));
  EXPECT_TRUE(throws<ArgumentError>([&] { resized(in, 4); }, "(2, 9)", "one extent for each axis"));
  EXPECT_TRUE(throws<ArgumentError>([&] { resized(view(in.data(), 0), 4); }, "no element"));
  EXPECT_TRUE(throws<ArgumentError>([&] { linspace(0, 1, 3, 0); }, "the axis is 0"));
}

struct Reverse {
  Span<const int> from;
  Span<int> to;
  TEGEL_FN void operator()(Index i) const { to(i) += from(from.size() - 1 - i); }
};

TEST(Map, CallsAFunctionThatHoldsTensorsOnceForEachElement) {
  Queue q;
  constexpr int count = 20011;
  const Stored<int> from(q, counting<int>(count));
  const Stored<int> to(q, counting<int>(count));
  map(q, domain(count), Reverse{from.buffer, to.buffer}, iota(count));
  EXPECT_EQ(to.read(), std::vector<int>(count, count - 1));
}

}  // namespace
}  // namespace tegel::test
