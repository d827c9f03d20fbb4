// Products modulo the prime 2^31 - 1.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Multiply {
  TEGEL_FN uint32_t operator()(uint64_t a, uint64_t b) const { return a * b % 0x7fffffff; }
};

extern "C" void solution(const uint32_t* a, const uint32_t* b, uint32_t* out, size_t n) {
  static Queue q;
  map(q, view(out, n), Multiply{}, view(a, n), view(b, n));
}
