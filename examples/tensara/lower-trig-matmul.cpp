// The product of the lower triangles of two square matrices. Each quarter of it skips the halves that are zeros.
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
  const Index half = round_up(ceil_div(Index(n), 2), 16);
  const auto end_of = [&](Index first) { return min(first + half, Index(n)); };
  for (Index i = 0; i < Index(n); i += half) {
    for (Index j = 0; j < Index(n); j += half) {
      const Range rows(i, end_of(i)), cols(j, end_of(j)), between(min(j, end_of(i)), end_of(i));
      ops::matmul<Precision::split>(q, slice(left, rows, between), slice(right, between, cols),
                                    slice(view(c, n, n), rows, cols));
    }
  }
}
