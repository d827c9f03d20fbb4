#include "support/data.hpp"

namespace tegel::test {
namespace {

struct TakeOffTheSum {
  int* values;
  Index* weighted;

  TEGEL_FN void operator()(const streams::Line& line) const {
    line.store(weighted, line.reduce([&](Index at, Index i) { return values[at] * i; }, plus{}, Index{0}));
    const int sum = line.sum([&](Index at) { return values[at]; });
    line.map(values, [&](Index at) { return values[at] - sum; });
  }
};

TEST(Lines, TakeAnyShapeFromTheDevice) {
  Queue q;
  for (const Coord<3>& s : std::vector<Coord<3>>{{1, 1, 1},
                                                 {301, 7, 1},
                                                 {9, 131, 1},
                                                 {70, 201, 1},
                                                 {70, 517, 1},
                                                 {2, 9001, 1},
                                                 {2, 2003, 3},
                                                 {3, 301, 45},
                                                 {1, 5, 3001},
                                                 {3, 0, 2}}) {
    std::vector<int> values(s[0] * s[1] * s[2]), sums(s[0] * s[2]);
    std::vector<Index> weighted(sums.size());
    const auto line_of = [&](Index i) { return i / s[2] / s[1] * s[2] + i % s[2]; };
    for (Index i = 0; i < std::ssize(values); ++i) {
      sums[line_of(i)] += values[i] = static_cast<int>(i * i % 101);
      weighted[line_of(i)] += values[i] * (i / s[2] % s[1]);
    }
    const auto data = q.upload(values);
    const auto out = q.upload(std::vector<Index>(sums.size(), -1));
    for_each_line(q, q.upload({s[0], s[1], s[2]}), -2, TakeOffTheSum{data.data(), out.data()});
    for (Index i = 0; i < std::ssize(values); ++i) values[i] -= sums[line_of(i)];
    EXPECT_TRUE(q.download(data) == values && q.download(out) == weighted) << s[0] << " x " << s[1] << " x " << s[2];
  }
  EXPECT_TRUE(
      throws<KernelError>([&] { for_each_line(q, Dims(2, 2), 2, TakeOffTheSum{}), q.wait(); }, "the axis is 2"));
}

}  // namespace
}  // namespace tegel::test
