// x where it is positive, and otherwise alpha (e^x - 1).
#include <tegel/tegel.hpp>

using namespace tegel;

struct Elu {
  float alpha;
  TEGEL_FN float operator()(float x) const { return x > 0 ? x : alpha * (fast_exp(x) - 1); }
};

extern "C" void solution(const float* in, float* out, size_t n, size_t m, float alpha) {
  static Queue q;
  map(q, view(out, n, m), Elu{alpha}, view(in, n, m));
}
