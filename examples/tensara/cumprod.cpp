// Running products.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* in, float* out, size_t n) {
  static Queue q;
  scan(q, view(in, n), view(out, n), multiplies{});
}
