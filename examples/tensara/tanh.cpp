// The hyperbolic tangent.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Tanh {
  TEGEL_FN float operator()(float x) const { return tegel::tanh(x); }
};

extern "C" void solution(const float* in, float* out, size_t n, size_t m) {
  static Queue q;
  map(q, view(out, n, m), Tanh{}, view(in, n, m));
}
