// A solution to puzzle 35.
#include <tegel/export.hpp>

#include "../course.hpp"
#include "../judges/models.hpp"

template <class T>
using AnyMatrix = Tensor<T, Strided<dyn, dyn>>;

TEGEL_FN void kernel(Block<32> blk, AnyMatrix<const float> x, AnyMatrix<float> out) {
  const Index row = blk.index.x;
  const auto values = load(blk, tile<1, 64>(x, row, 0), fill(0));
  copy(blk, values * rsqrt(reduce_rows(blk, values * values)), tile<1, 64>(out, row, 0));
}

void unit_rows(Queue& q, AnyMatrix<const float> x, AnyMatrix<float> out) {
  if (x.shape() != out.shape() || x.extent(1) > 64)
    throw ArgumentError("x and out need one shape, with up to 64 columns");
  q.launch<kernel>(Grid{.blocks = x.extent(0)}, x, out);
}
TEGEL_EXPORT(unit_rows, x, out);

int main() { return course::unit_rows(unit_rows); }
