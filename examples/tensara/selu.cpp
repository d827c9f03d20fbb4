// The self-normalising exponential unit.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Selu {
  TEGEL_FN float operator()(float x) const { return 1.05070099F * (x > 0 ? x : 1.67326324F * (fast_exp(x) - 1)); }
};

extern "C" void solution(const float* in, float* out, size_t n, size_t m) {
  static Queue q;
  map(q, view(out, n, m), Selu{}, view(in, n, m));
}
