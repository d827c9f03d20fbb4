// The mean of how far each anchor is from being nearer to its positive than to its negative, by a margin.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Triplet {
  const float* anchor;
  const float* positive;
  const float* negative;
  float margin;
  Span<float> shares;

  TEGEL_FN void operator()(const streams::Line& line) const {
    const auto lengths = tegel::sqrt(line.sum([&](Index at) {
      const auto gaps = anchor[at] - Vec<float, 2>(positive[at], negative[at]) + 1e-6F;
      return gaps * gaps;
    }));
    line.store(shares.data(), max(lengths[0] - lengths[1] + margin, 0.0F) / static_cast<float>(shares.size()));
  }
};

extern "C" void solution(const float* anchor, const float* positive, const float* negative, float* loss, size_t rows,
                         size_t cols, float margin) {
  static Queue q;
  const auto shares = q.allocate<float>(rows);
  for_each_line(q, Dims(rows, cols), 1, Triplet{anchor, positive, negative, margin, shares});
  reduce(q, shares, view(loss, 1));
}
