// A ramp from 0 at -3 to 1 at 3.
#include <tegel/tegel.hpp>

using namespace tegel;

struct HardSigmoid {
  TEGEL_FN float operator()(float x) const { return clamp(x * (1.0F / 6) + 0.5F, 0, 1); }
};

extern "C" void solution(const float* in, float* out, size_t n, size_t m) {
  static Queue q;
  map(q, view(out, n, m), HardSigmoid{}, view(in, n, m));
}
