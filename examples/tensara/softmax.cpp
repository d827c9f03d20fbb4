// Softmax along one axis of a tensor whose shape is on the device.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Softmax {
  const float* in;
  float* out;

  TEGEL_FN void operator()(const streams::Line& line) const {
    const auto greater = [](float a, float b) { return tegel::fmax(a, b); };
    const float peak = line.reduce([&](Index at) { return in[at]; }, greater, NumericLimits<float>::lowest());
    const auto term = [&](Index at) { return fast_exp(in[at] - peak); };
    const float scale = 1 / line.sum(term);
    line.map(out, [&](Index at) { return term(at) * scale; });
  }
};

extern "C" void solution(const float* in, int dim, float* out, const size_t* shape, size_t ndim) {
  static Queue q;
  for_each_line(q, view(shape, ndim), dim, Softmax{in, out});
}
