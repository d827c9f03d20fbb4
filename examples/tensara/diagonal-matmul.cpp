// A diagonal matrix times another, which scales its rows.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* diagonal, const float* b, float* c, size_t n, size_t m) {
  static Queue q;
  map(q, view(c, n, m), multiplies{}, view(diagonal, n, 1), view(b, n, m));
}
