// Each output is the sum of an input and its two left neighbours. pool.py calls it.
#include <tegel/export.hpp>

using namespace tegel;

TEGEL_FN void pool_kernel(Thread t, Span<const float> x, Span<float> out) {
  const Index i = t.global.x;
  out(i) = x.load({i - 2}, fill(0)) + x.load({i - 1}, fill(0)) + x(i);
}

void pool(Queue& q, Span<const float> x, Span<float> out) {
  if (out.size() != x.size()) throw ArgumentError("out must be as long as x");
  q.launch<pool_kernel>(Grid::over(out.size()), x, out);
}
TEGEL_EXPORT(pool, x, out);
