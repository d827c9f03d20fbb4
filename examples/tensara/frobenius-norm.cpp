// A tensor divided by the root of its sum of squares.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Square {
  TEGEL_FN float operator()(float x) const { return x * x; }
};

struct Shrink {
  TEGEL_FN float operator()(float x, float squares) const { return x * rsqrt(squares); }
};

extern "C" void solution(const float* in, float* out, size_t n) {
  static Queue q;
  static const auto squares = q.allocate<float>(1);
  reduce(q, mapped(Square{}, view(in, n)), squares);
  map(q, view(out, n), Shrink{}, view(in, n), squares);
}
