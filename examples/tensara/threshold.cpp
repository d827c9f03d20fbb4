// White above a level, and otherwise black.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Threshold {
  float level;
  TEGEL_FN float operator()(float x) const { return x > level ? 255 : 0; }
};

extern "C" void solution(const float* in, float level, float* out, size_t height, size_t width) {
  static Queue q;
  map(q, view(out, height, width), Threshold{level}, view(in, height, width));
}
