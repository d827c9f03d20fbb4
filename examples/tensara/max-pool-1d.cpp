// The greatest value in each window over a row.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* in, int size, int stride, int padding, int dilation, float* out, size_t h) {
  static Queue q;
  const ops::Pool1d pool{
      .size = size, .stride = stride, .padding = padding, .kind = ops::PoolKind::max, .dilation = dilation};
  ops::pool1d(q, view(in, h), view(out, pool.output_length(h)), pool);
}
