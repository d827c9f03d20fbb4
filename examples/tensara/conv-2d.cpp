// Slides a centred filter b, of odd extents and not flipped, over the image a, which is padded with zeros.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* a, const float* b, float* c, size_t h, size_t w, size_t kh, size_t kw) {
  static Queue q;
  ops::conv2d(q, view(a, h, w), view(b, kh, kw), view(c, h, w), {.padding = {Index(kh / 2), Index(kw / 2)}});
}
