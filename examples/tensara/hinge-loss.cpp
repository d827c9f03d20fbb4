// The hinge loss of each prediction.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Hinge {
  TEGEL_FN float operator()(float prediction, float target) const { return max(1 - prediction * target, 0.0F); }
};

extern "C" void solution(const float* predictions, const float* targets, float* out, size_t n) {
  static Queue q;
  map(q, view(out, n), Hinge{}, view(predictions, n), view(targets, n));
}
