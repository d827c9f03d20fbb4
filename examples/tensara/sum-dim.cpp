// The sums along one axis of a tensor of any rank. That axis stays, with extent 1.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* in, int dim, float* out, const size_t* shape, size_t ndim) {
  static Queue q;
  const Dims extents = q.download(view(shape, ndim));  // the shape, too, is on the device
  Dims kept = extents;
  kept[dim < 0 ? dim + kept.size() : dim] = 1;
  reduce(q, view(in, extents), view(out, kept), along(dim));
}
