// Softmax along one axis of a tensor of any rank.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* in, int dim, float* out, const size_t* shape, size_t ndim) {
  static Queue q;
  const Dims extents = q.download(view(shape, ndim));  // the shape, too, is on the device
  ops::softmax(q, view(in, extents), view(out, extents), dim);
}
