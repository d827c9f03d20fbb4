// Each channel normalised over the batch and the image.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* in, float* out, size_t b, size_t f, size_t d1, size_t d2) {
  static Queue q;
  ops::batch_norm(q, view(in, b, f, d1, d2), view(out, b, f, d1, d2));
}
