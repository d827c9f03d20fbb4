// The sum of two vectors.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* a, const float* b, float* out, size_t n) {
  static Queue q;
  map(q, view(out, n), plus{}, view(a, n), view(b, n));
}
