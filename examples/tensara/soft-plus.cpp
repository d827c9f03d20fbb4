// log(1 + e^x), in a form that cannot overflow.
#include <tegel/tegel.hpp>

using namespace tegel;

struct SoftPlus {
  TEGEL_FN float operator()(float x) const { return max(x, 0.0F) + fast_log(1 + fast_exp(-tegel::abs(x))); }
};

extern "C" void solution(const float* in, float* out, size_t n, size_t m) {
  static Queue q;
  map(q, view(out, n, m), SoftPlus{}, view(in, n, m));
}
