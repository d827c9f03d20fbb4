// The mean in each window over an image.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* in, int size, int stride, int padding, float* out, size_t h, size_t w) {
  static Queue q;
  const ops::Pool2d pool{.size = size, .stride = stride, .padding = padding};
  const auto shape = pool.output_shape({Index(h), Index(w)});
  ops::pool2d(q, view(in, h, w), view(out, shape[0], shape[1]), pool);
}
