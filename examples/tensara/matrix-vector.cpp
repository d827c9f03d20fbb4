// A matrix times a vector.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* a, const float* b, float* c, size_t m, size_t k) {
  static Queue q;
  ops::matmul(q, view(a, m, k), view(b, k, 1), view(c, m, 1));
}
