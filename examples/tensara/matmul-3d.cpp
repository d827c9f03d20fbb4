// A stack of matrices times one matrix.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* a, const float* b, float* c, size_t n, size_t m, size_t k, size_t l) {
  static Queue q;
  ops::matmul<Precision::bf16x3>(q, view(a, n * m, k), view(b, k, l), view(c, n * m, l));
}
