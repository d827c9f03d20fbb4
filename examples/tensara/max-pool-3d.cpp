// The greatest value in each window over a volume.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* in, int size, int stride, int padding, int dilation, float* out, size_t h,
                         size_t w, size_t d) {
  static Queue q;
  const ops::Pool3d pool{
      .size = size, .stride = stride, .padding = padding, .kind = ops::PoolKind::max, .dilation = dilation};
  const auto shape = pool.output_shape({Index(h), Index(w), Index(d)});
  ops::pool3d(q, view(in, h, w, d), view(out, shape[0], shape[1], shape[2]), pool);
}
