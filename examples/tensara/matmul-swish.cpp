// A dense layer with swish, and then a factor.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Finish {
  Span<const float> bias;
  float factor;

  TEGEL_FN float operator()(float sum, Index /*row*/, Index col) const {
    const float x = sum + bias(col);
    return factor * x * fast_recip(1 + fast_exp(-x));
  }
};

extern "C" void solution(const float* in, const float* w, const float* bias, float factor, float* out, size_t batch,
                         size_t k, size_t n) {
  static Queue q;
  const auto multiply = [&](const auto&... all) {
    batch* n* k > 1 << 29 ? ops::matmul<Precision::split>(q, all...) : ops::matmul(q, all...);
  };
  multiply(view(in, batch, k), transposed(view(w, n, k)), view(out, batch, n), Finish{view(bias, n), factor});
}
