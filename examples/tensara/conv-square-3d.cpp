// Slides a centred cube b, of odd side and not flipped, through the cube a, which is padded with zeros.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* a, const float* b, float* c, size_t n, size_t k) {
  static Queue q;
  ops::conv3d(q, view(a, n, n, n), view(b, k, k, k), view(c, n, n, n), {.padding = Index(k / 2)});
}
