// The negative of each point of an elliptic curve over the field of p elements.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Negate {
  uint64_t p;

  TEGEL_FN auto operator()(uint64_t x, uint64_t y) const {
    const uint64_t reduced = y < p ? y : y % p;
    return results(x, reduced == 0 ? 0 : p - reduced);
  }
};

extern "C" void solution(const uint64_t* xs, const uint64_t* ys, uint64_t p, uint64_t* out, size_t n) {
  static Queue q;
  const auto points = view(out, n, 2);
  map(q, outputs(slice(points, whole, 0), slice(points, whole, 1)), Negate{p}, view(xs, n), view(ys, n));
}
