// x times its sigmoid.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* in, float* out, size_t n, size_t m) {
  static Queue q;
  ops::activate<ops::Activation::silu>(q, view(in, n, m), view(out, n, m));
}
