// Each row divided by the sum of its magnitudes.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Normalize {
  const float* in;
  float* out;

  TEGEL_FN void operator()(const streams::Line& line) const {
    const float scale = 1 / (line.sum([&](Index at) { return tegel::abs(in[at]); }) + 1e-10F);
    line.map(out, [&](Index at) { return in[at] * scale; });
  }
};

extern "C" void solution(const float* in, float* out, size_t rows, size_t cols) {
  static Queue q;
  for_each_line(q, Dims(rows, cols), 1, Normalize{in, out});
}
