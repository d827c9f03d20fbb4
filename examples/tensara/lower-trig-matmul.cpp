// The product of the lower triangles of two square matrices.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Triangle {
  TEGEL_FN float operator()(float x, Coord<2> at) const { return at[1] <= at[0] ? x : 0; }
};

extern "C" void solution(const float* a, const float* b, float* c, size_t n) {
  static Queue q;
  const auto left = q.allocate<float>(n, n), right = q.allocate<float>(n, n);
  map(q, left, Triangle{}, view(a, n, n), coordinates<2>());
  map(q, right, Triangle{}, view(b, n, n), coordinates<2>());
  ops::matmul<Precision::split>(q, left, right, view(c, n, n));
}
