// Slides a centred filter b, of odd length and not flipped, along a, which is padded with zeros.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* a, const float* b, float* c, size_t n, size_t k) {
  static Queue q;
  ops::conv1d(q, view(a, n), view(b, k), view(c, n), {.padding = Index(k / 2)});
}
