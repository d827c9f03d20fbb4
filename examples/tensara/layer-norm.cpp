// Normalises each of b samples over its f * d1 * d2 elements, then scales by gamma and shifts by beta.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* x, const float* gamma, const float* beta, float* y, size_t b, size_t f, size_t d1,
                         size_t d2) {
  static Queue q;
  const size_t n = f * d1 * d2;
  ops::layer_norm(q, view(x, b, n), view(gamma, n), view(beta, n), view(y, b, n), {.epsilon = 1e-5});
}
