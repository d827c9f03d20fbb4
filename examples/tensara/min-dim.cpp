// The least values along one axis of a tensor whose shape is on the host.
#include <span>
#include <tegel/tegel.hpp>

using namespace tegel;

struct Least {
  const float* in;
  float* out;

  TEGEL_FN void operator()(const streams::Line& line) const {
    line.store(out, line.reduce([&](Index at) { return in[at]; }, minimum{}, NumericLimits<float>::infinity()));
  }
};

extern "C" void solution(const float* in, int dim, float* out, const size_t* shape, size_t ndim) {
  static Queue q;
  for_each_line(q, Dims(std::span(shape, ndim)), dim, Least{in, out});
}
