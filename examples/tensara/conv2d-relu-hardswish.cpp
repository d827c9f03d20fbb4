// A centred convolution, then ReLU, then hard swish.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Activate {
  TEGEL_FN float operator()(float sum) const { return max(sum, 0.0F) * min(sum + 3, 6.0F) / 6; }
};

extern "C" void solution(const float* image, const float* filter, float* out, size_t h, size_t w, size_t kh,
                         size_t kw) {
  static Queue q;
  const ops::Conv2d conv{.padding = {Index(kh / 2), Index(kw / 2)}};
  ops::conv2d(q, view(image, h, w), view(filter, kh, kw), view(out, h, w), conv, Activate{});
}
