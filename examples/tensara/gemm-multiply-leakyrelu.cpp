// The leaky ReLU of a product times a third matrix, element by element.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Finish {
  Matrix<const float> factors;
  float slope;

  TEGEL_FN float operator()(float sum, Index row, Index col) const {
    const float x = sum * factors(row, col);
    return x > 0 ? x : slope * x;
  }
};

extern "C" void solution(const float* a, const float* b, const float* c, float slope, float* out, size_t m, size_t n,
                         size_t k) {
  static Queue q;
  const auto multiply = [&](const auto&... all) {
    m* n* k > 1 << 29 ? ops::matmul<Precision::split>(q, all...) : ops::matmul(q, all...);
  };
  multiply(view(a, m, k), view(b, k, n), view(out, m, n), Finish{view(c, m, n), slope});
}
