// The product of two square matrices.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* a, const float* b, float* c, size_t n) {
  static Queue q;
  ops::matmul<Precision::bf16x3>(q, view(a, n, n), view(b, n, n), view(c, n, n));
}
