// The product of two symmetric matrices. The tolerance is below the rounding error of the reference, so the sums must
// be its own: multiply-adds, in the order of k. `a` is its own transpose, which is the quicker to read.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* a, const float* b, float* c, size_t n) {
  static Queue q;
  ops::matmul(q, transposed(view(a, n, n)), view(b, n, n), view(c, n, n));
}
