// Negative values become 0.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Relu {
  TEGEL_FN float operator()(float x) const { return max(x, 0.0F); }
};

extern "C" void solution(const float* in, float* out, size_t n, size_t m) {
  static Queue q;
  map(q, view(out, n, m), Relu{}, view(in, n, m));
}
