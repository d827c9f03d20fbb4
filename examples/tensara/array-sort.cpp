// Integers in rising order.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const int* in, int* out, size_t n) {
  static Queue q;
  ops::sort(q, view(in, n), view(out, n));
}
