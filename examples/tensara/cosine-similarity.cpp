// One less the cosine between each two rows.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Distance {
  const float* a;
  const float* b;
  float* out;

  TEGEL_FN void operator()(const streams::Line& line) const {
    const auto sums = line.sum([&](Index at) { return Vec<float, 3>(a[at] * b[at], a[at] * a[at], b[at] * b[at]); });
    line.store(out, 1 - sums[0] * rsqrt(max(sums[1], 1e-16F)) * rsqrt(max(sums[2], 1e-16F)));
  }
};

extern "C" void solution(const float* a, const float* b, float* out, size_t rows, size_t cols) {
  static Queue q;
  for_each_line(q, Dims(rows, cols), 1, Distance{a, b, out});
}
