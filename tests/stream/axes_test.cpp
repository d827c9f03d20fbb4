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

struct Negate {
  TEGEL_FN int operator()(int x) const { return -x; }
};

// Slices, steps, reversals and repeats leave one plane of rows or many, whose runs are aligned or not.
TEST(StreamAxes, MapsSumsAndScansOfSlices) {
  Queue q;
  std::mt19937 random(3);
  const auto one_of = [&](std::initializer_list<Index> choices) { return choices.begin()[random() % choices.size()]; };
  for (int round = 0; round < 36; ++round) {
    const Dims shape{one_of({1, 2, 5}), one_of({1, 3, 17, 40}), one_of({2, 3, 8, 52, 131})};
    const Index size = shape[0] * shape[1] * shape[2], room = 4 * size + 4000;
    const auto slice_of = [&](int* data, bool repeats) {
      const Index step = one_of({1, 1, 1, 2, -1}), pitch = shape[2] * abs(step) + one_of({0, 1, 4});
      const Dims strides{shape[1] * pitch + one_of({0, 0, 8}), repeats ? 0 : pitch, step};
      return view(data + (step < 0 ? shape[2] - 1 : one_of({0, 0, 3})), shape, strides);
    };
    std::vector<int> values(room);
    for (int& value : values) value = static_cast<int>(random() % 1000);
    const auto source = q.upload(values), target = q.upload(std::vector<int>(room, -1));
    const AnyTensor<int> in = slice_of(source.data(), round % 5 == 0), out = slice_of(target.data(), false);
    const int axis = round % 3;
    const Index inner = axis == 2 ? 1 : (axis == 1 ? shape[2] : shape[1] * shape[2]);
    std::vector<int> negated(room, -1), running = negated, totals(size / shape[axis]);
    for (Index i = 0; i < size; ++i) {
      const auto place = [&](const AnyTensor<int>& t, const int* start) {
        return t.data() - start + i / (shape[1] * shape[2]) * t.stride(0) + i / shape[2] % shape[1] * t.stride(1) +
               i % shape[2] * t.stride(2);
      };
      const int value = values[place(in, source.data())];
      negated[place(out, target.data())] = -value;
      running[place(out, target.data())] = totals[i / (shape[axis] * inner) * inner + i % inner] += value;
    }
    SCOPED_TRACE(round);
    map(q, out, Negate{}, in);
    EXPECT_TRUE(q.download(target) == negated);
    scan(q, in, out, plus{}, along(axis));
    EXPECT_TRUE(q.download(target) == running);
    Dims kept = shape;
    kept[axis] = 1;
    const auto sums = q.allocate<int>(std::ssize(totals));
    reduce(q, in, view(sums.data(), kept), along(axis));
    EXPECT_TRUE(q.download(sums) == totals);
  }
}

/// Keeps the first of its operands that is not 0, and so shows their order.
struct FirstSet {
  TEGEL_FN int operator()(int a, int b) const { return a != 0 ? a : b; }
};

// A cluster shares each of a few lines, and a block has many small slabs.
TEST(StreamAxes, ReductionsOfFewLinesAndOfSmallSlabs) {
  Queue q;
  for (const Coord<3>& shape : {Coord<3>{3, 20'011, 1}, Coord<3>{2, 701, 36}, Coord<3>{1, 1203, 9},
                                Coord<3>{301, 23, 3}, Coord<3>{301, 31, 2}, Coord<3>{2, 2, 260}}) {
    const Index length = shape[1], inner = shape[2];
    std::vector<int> values(shape[0] * length * inner), totals(shape[0] * inner), first(totals.size());
    for (Index i = 0; i < std::ssize(values); ++i) {
      const Index line = i / (length * inner) * inner + i % inner;
      values[i] = i / inner % length > line * 131 % length + length / 3 ? static_cast<int>(i % 1009) : 0;
      totals[line] += values[i];
      first[line] = FirstSet{}(first[line], values[i]);
    }
    const auto in = q.upload(values, shape);
    const auto out = q.allocate<int>(shape[0], inner);
    reduce(q, in, out, along(1));
    EXPECT_TRUE(q.download(out) == totals) << to_string(shape);
    reduce(q, in, out, with_identity(FirstSet{}, 0), along(1));
    EXPECT_TRUE(q.download(out) == first) << to_string(shape);
  }
}

// A block has a bundle of rows, which start anywhere in a run. The last bundle and the last run are not whole.
TEST(StreamAxes, ReductionsOfManyShortRows) {
  Queue q;
  for (const Index length : {1, 2, 3, 6, 7, 12, 31, 32, 33, 56, 65, 200}) {
    const Index count = 2051;
    std::vector<short> values(count * length);
    std::vector<int> totals(count), first(count);
    for (Index i = 0; i < std::ssize(values); ++i) {
      values[i] = static_cast<short>(i % length >= i / length % length ? i % 1009 : 0);
      totals[i / length] += values[i];
      first[i / length] = FirstSet{}(first[i / length], values[i]);
    }
    const auto in = q.upload(values, count, length);
    const auto out = q.allocate<int>(count);
    reduce(q, in, out, along(1));
    EXPECT_TRUE(q.download(out) == totals) << length;
    reduce(q, in, out, with_identity(FirstSet{}, 0), along(1));
    EXPECT_TRUE(q.download(out) == first) << length;
  }
}

TEST(StreamAxes, SumsAndScansOfHalvesInNarrowColumns) {
  Queue q;
  for (const Coord<3>& shape : {Coord<3>{2, 70, 37}, Coord<3>{2, 70, 38}, Coord<3>{1500, 7, 2}, Coord<3>{2000, 3, 1}}) {
    const Index slab = shape[1] * shape[2];
    std::vector<f16> values(shape[0] * slab), running(values.size());
    std::vector<float> totals(shape[0] * shape[2]);
    for (Index i = 0; i < std::ssize(values); ++i) {
      const auto value = static_cast<float>(i * i % 23);
      values[i] = f16(value);
      running[i] = f16(totals[i / slab * shape[2] + i % shape[2]] += value);
    }
    const auto in = q.upload(values, shape);
    const auto sums = q.allocate<float>(shape[0], shape[2]);
    reduce(q, in, sums, along(1));
    scan(q, in, in, along(1));
    EXPECT_TRUE(q.download(sums) == totals) << to_string(shape);
    EXPECT_TRUE(q.download(in) == running) << to_string(shape);
  }
}

// Threads have whole lines, singly or in runs, or exchange narrow rows. Runs may be unaligned, and outputs strided.
TEST(StreamAxes, SumsAndScansOfLinesThatLieSideBySide) {
  Queue q;
  for (const Coord<3>& shape : {Coord<3>{67, 3, 40}, Coord<3>{41, 7, 64}, Coord<3>{9, 4, 131}, Coord<3>{5, 8, 67},
                                Coord<3>{3, 21, 1237}, Coord<3>{3, 2311, 3}, Coord<3>{1, 20'011, 2}}) {
    const Index length = shape[1], inner = shape[2], size = shape[0] * length * inner, skipped = shape[0] % 3;
    std::vector<short> values(skipped + size);
    std::vector<int> before(size), first(size), totals(shape[0] * inner);
    for (Index i = 0; i < size; ++i) {
      const int value = values[skipped + i] = static_cast<short>(i * i % 97 < 9 ? i % 1009 : 0);
      first[i] = i / inner % length == 0 ? value : FirstSet{}(first[i - inner], value);
      int& total = totals[i / (length * inner) * inner + i % inner];
      before[i] = std::exchange(total, total + value);
    }
    const auto buffer = q.upload(values);
    const auto in = view(buffer.data() + skipped, shape);
    const auto out = q.allocate<int>(shape);
    exclusive_scan(q, in, out, plus{}, along(1));
    EXPECT_TRUE(q.download(out) == before) << to_string(shape);
    scan(q, in, out, with_identity(FirstSet{}, 0), along(1));
    EXPECT_TRUE(q.download(out) == first) << to_string(shape);
    for (const Index step : {1, 2}) {
      const auto sums = view(out.data(), Dims(shape[0], inner), Dims(inner * step, step));
      reduce(q, in, sums, along(1));
      EXPECT_TRUE(q.download(sums) == totals) << to_string(shape);
    }
  }
}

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
