// The sums along one axis of a tensor whose shape is on the device.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Sum {
  const float* in;
  float* out;

  TEGEL_FN void operator()(const streams::Line& line) const {
    line.store(out, line.sum([&](Index at) { return in[at]; }));
  }
};

extern "C" void solution(const float* in, int dim, float* out, const size_t* shape, size_t ndim) {
  static Queue q;
  for_each_line(q, view(shape, ndim), dim, Sum{in, out});
}
