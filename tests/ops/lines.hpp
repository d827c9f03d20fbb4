#pragma once

#include "support/data.hpp"

// Tensors for the tests of softmax and the norms: `outer` x `length` x `inner`, with lines along the middle axis.
namespace tegel::test {

struct LineShape {
  Index outer;
  Index length;
  Index inner = 1;
  /// Elements before the input and the output in their buffers.
  Index in_offset = 0;
  Index out_offset = 0;

  Index size() const { return outer * length * inner; }
};

inline std::ostream& operator<<(std::ostream& out, const LineShape& s) {
  return out << s.outer << " x " << s.length << " x " << s.inner << " at " << s.in_offset << " and " << s.out_offset;
}

/// Rows that a part of a warp, a warp, a block, a cluster and several launches take, aligned and not.
inline const std::vector<LineShape> row_shapes{{1, 1},
                                               {70, 3},
                                               {600, 2},
                                               {131, 8, 1, 1, 0},
                                               {37, 16},
                                               {35, 17, 1, 1, 2},
                                               {9, 131},
                                               {3, 255},
                                               {3, 256},
                                               {5, 1024},
                                               {3, 1027, 1, 1, 1},
                                               {2, 2000, 1, 1, 2},
                                               {3, 2049, 1, 3, 3},
                                               {3, 9001},
                                               {2, 50257},
                                               {1, 300001, 1, 2, 2}};

/// Runs op(in, out) on `values`, and compares each line with reference(line), in float64. Nothing around the output
/// may change. The error may be `relative` times the expected value, and `absolute` more.
template <class Out, class T, class Op, class Reference>
void expect_lines(Queue& q, const LineShape& s, std::vector<T> values, Op op, Reference reference, double relative,
                  double absolute) {
  values.insert(values.begin(), s.in_offset, T(9));
  const auto in = q.upload(values);
  const auto out = q.upload(std::vector<Out>(s.out_offset + s.size() + 40, Out(77)));
  const Dims shape = s.inner == 1 ? Dims{s.outer, s.length} : Dims{s.outer, s.length, s.inner};
  op(view(in.data() + s.in_offset, shape), view(out.data() + s.out_offset, shape));
  std::vector<double> expected(out.size(), 77);
  for (Index number = 0; number < s.outer * s.inner; ++number) {
    const Index start = number / s.inner * s.length * s.inner + number % s.inner;
    std::vector<double> line(s.length);
    for (Index i = 0; i < s.length; ++i) line[i] = static_cast<double>(values[s.in_offset + start + i * s.inner]);
    reference(line);
    for (Index i = 0; i < s.length; ++i) expected[s.out_offset + start + i * s.inner] = line[i];
  }
  const std::vector<Out> found = q.download(out);
  for (Index i = 0; i < out.size(); ++i) {
    const auto value = static_cast<double>(found[i]);
    if (value == expected[i] || (std::isnan(value) && std::isnan(expected[i]))) continue;
    if (std::isinf(expected[i]) || !(std::fabs(value - expected[i]) <= relative * std::fabs(expected[i]) + absolute)) {
      FAIL() << s << ": value " << i << " is " << value << ", not " << expected[i];
    }
  }
}

/// Noise over `offset` - `scale` to `offset` + `scale`, with a drift so that the pieces of a line differ.
template <class T>
std::vector<T> drifting(Index count, float scale, float offset = 0) {
  const std::vector<float> plain = noise<float>(count, 5);
  std::vector<T> values(count);
  for (Index i = 0; i < count; ++i) {
    values[i] = static_cast<T>(offset + scale * (plain[i] + static_cast<float>(i % 40009) / 40009) / 2);
  }
  return values;
}

}  // namespace tegel::test
