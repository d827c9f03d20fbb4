// The mean of each window of k elements. The padding counts as zeros.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* in, int k, int stride, int pad, float* out, size_t n) {
  static Queue q;
  const ops::Pool1d pool{.size = k, .stride = stride, .padding = pad, .kind = ops::PoolKind::average};
  ops::pool1d(q, view(in, n), view(out, pool.output_length(n)), pool);
}
