// A square matrix times a number.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* in, float factor, float* out, size_t n) {
  static Queue q;
  map(q, view(out, n, n), multiplies{}, view(in, n, n), repeated(factor));
}
