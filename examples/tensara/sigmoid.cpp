// The logistic function.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Sigmoid {
  TEGEL_FN float operator()(float x) const { return fast_recip(1 + fast_exp(-x)); }
};

extern "C" void solution(const float* in, float* out, size_t n, size_t m) {
  static Queue q;
  map(q, view(out, n, m), Sigmoid{}, view(in, n, m));
}
