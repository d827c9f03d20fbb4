// The terms of the Kullback-Leibler divergence.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Divergence {
  TEGEL_FN float operator()(float prediction, float target) const {
    const float p = max(target, 1e-10F);
    return target > 0 ? p * tegel::log(p / max(prediction, 1e-10F)) : 0;
  }
};

extern "C" void solution(const float* predictions, const float* targets, float* out, size_t n) {
  static Queue q;
  map(q, view(out, n), Divergence{}, view(predictions, n), view(targets, n));
}
