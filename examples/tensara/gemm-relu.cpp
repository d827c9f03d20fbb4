// A dense layer: the ReLU of a w^T + bias.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* a, const float* w, const float* bias, float* c, size_t batch, size_t n,
                         size_t m) {
  static Queue q;
  const ops::Fused<float, ops::Activation::relu> finish{view(bias, m)};
  ops::matmul<Precision::split>(q, view(a, batch, n), transposed(view(w, m, n)), view(c, batch, m), finish);
}
