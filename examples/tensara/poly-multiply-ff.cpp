// The product of two polynomials of n coefficients, modulo the prime 2^31 - 1.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Coefficient {
  Span<const uint32_t> a, b;
  uint32_t* out;

  TEGEL_FN void operator()(const streams::Line& line) const {
    const auto term = [&](Index /*at*/, Index i) {
      return uint64_t{a(i)} * b.load(Coord<1>(line.number - i), fill(0)) % 0x7fffffff;
    };
    line.store(out, line.sum(term) % 0x7fffffff);
  }
};

extern "C" void solution(const uint32_t* a, const uint32_t* b, uint32_t* out, size_t n) {
  static Queue q;
  for_each_line(q, Dims(2 * n - 1, n), 1, Coefficient{view(a, n), view(b, n), out});
}
