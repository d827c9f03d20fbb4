// A tensor of four axes times a matrix, along its last.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* a, const float* b, float* c, size_t batch, size_t i, size_t j, size_t l,
                         size_t k) {
  static Queue q;
  ops::matmul<Precision::bf16x3>(q, view(a, batch * i * j, l), view(b, l, k), view(c, batch * i * j, k));
}
