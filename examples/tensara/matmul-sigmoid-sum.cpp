// The sum of the sigmoids of a product. The problem's tolerance leaves room for tf32.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Sigmoid {
  TEGEL_FN float operator()(float x) const { return fast_recip(1 + fast_exp(-x)); }
};

extern "C" void solution(const float* a, const float* b, float* out, size_t m, size_t n, size_t k) {
  static Queue q;
  static Buffer<float> room;
  if (room.size() < Index(m * n)) room = q.allocate<float>(m * n);
  const auto product = view(room.data(), m, n);
  ops::matmul<Precision::tf32>(q, view(a, m, k), view(b, k, n), product);
  reduce(q, mapped(Sigmoid{}, product), view(out, 1));
}
