// The mean squared error over tensors of any rank, whose shape is on the host.
#include <span>
#include <tegel/tegel.hpp>

using namespace tegel;

struct SquaredError {
  float share;
  TEGEL_FN float operator()(float a, float b) const { return (a - b) * (a - b) * share; }
};

extern "C" void solution(const float* predictions, const float* targets, float* out, const size_t* shape, size_t ndim) {
  static Queue q;
  const Index count = AnyLayout(Dims(std::span(shape, ndim))).size();
  const SquaredError error{1 / static_cast<float>(count)};
  reduce(q, mapped(error, view(predictions, count), view(targets, count)), view(out, 1));
}
