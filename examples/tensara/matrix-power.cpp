// A power of a square matrix, by squaring for each bit of the exponent from the top. The tolerance allows tf32.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Identity {
  TEGEL_FN float operator()(Coord<2> at) const { return at[0] == at[1] ? 1 : 0; }
};

extern "C" void solution(const float* in, size_t power, float* out, size_t n) {
  static Queue q;
  const auto base = view(in, n, n);
  if (power == 0) return map(q, view(out, n, n), Identity{}, coordinates<2>());
  if (power == 1) return ops::copy(q, base, view(out, n, n));
  const auto spare = q.allocate<float>(power > 2 ? n * n : 0);
  const int top = 63 - static_cast<int>(clz(uint64_t{power}));
  int left = top + static_cast<int>(popcount(uint64_t{power})) - 1;
  auto result = base;
  const auto multiply = [&](Matrix<const float> by) {
    float* const to = --left % 2 == 0 ? out : spare.data();
    ops::matmul<Precision::tf32>(q, result, by, view(to, n, n));
    result = view(to, n, n);
  };
  for (int bit = top - 1; bit >= 0; --bit) {
    multiply(result);
    if ((power >> bit & 1) != 0) multiply(base);
  }
}
