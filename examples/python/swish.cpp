// x * sigmoid(beta * x) and its gradient, computed in float, for any rank and strides. swish.py makes operators of
// them.
#include <tegel/export.hpp>

using namespace tegel;

struct Swish {
  float beta;
  TEGEL_FN float gate(float x) const { return 1.0F / (1.0F + exp(-beta * x)); }
  TEGEL_FN float operator()(float x) const { return x * gate(x); }
  TEGEL_FN float operator()(float x, float grad) const {
    const float s = gate(x);
    return grad * (s + beta * x * s * (1.0F - s));
  }
};

void swish(Queue& q, TensorLike auto x, TensorLike auto out, float beta) { map(q, out, Swish{beta}, x); }
TEGEL_EXPORT(swish, x, mutable out, beta);

void swish_backward(Queue& q, TensorLike auto x, TensorLike auto grad, TensorLike auto out, float beta) {
  map(q, out, Swish{beta}, x, grad);
}
TEGEL_EXPORT(swish_backward, x, grad, mutable out, beta);
