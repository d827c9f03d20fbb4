// A loss that is quadratic up to a distance of 1, and linear beyond.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Huber {
  TEGEL_FN float operator()(float prediction, float target) const {
    const float distance = tegel::abs(prediction - target);
    return distance < 1 ? distance * distance / 2 : distance - 0.5F;
  }
};

extern "C" void solution(const float* predictions, const float* targets, float* out, size_t n) {
  static Queue q;
  map(q, view(out, n), Huber{}, view(predictions, n), view(targets, n));
}
