// The swish of a product, times a factor.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Finish {
  float factor;
  TEGEL_FN float operator()(float sum) const { return factor * sum * fast_recip(1 + fast_exp(-sum)); }
};

extern "C" void solution(const float* a, const float* b, float factor, float* out, size_t m, size_t n, size_t k) {
  static Queue q;
  const auto multiply = [&](const auto&... all) {
    m* n* k > 1 << 29 ? ops::matmul<Precision::split>(q, all...) : ops::matmul(q, all...);
  };
  multiply(view(a, m, k), view(b, k, n), view(out, m, n), Finish{factor});
}
