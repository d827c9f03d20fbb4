// c[m, n] = a[m, k] b[k, n].
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* a, const float* b, float* c, size_t m, size_t n, size_t k) {
  static Queue q;
  ops::matmul<Precision::bf16x3>(q, view(a, m, k), view(b, k, n), view(c, m, n));
}
