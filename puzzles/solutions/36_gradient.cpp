// A solution to puzzle 36.
#include <tegel/export.hpp>

#include "../course.hpp"
#include "../judges/models.hpp"

template <class T>
using AnyMatrix = Tensor<T, Strided<dyn, dyn>>;

TEGEL_FN void kernel(Block<32> blk, AnyMatrix<const float> x, AnyMatrix<const float> grad, AnyMatrix<float> out) {
  const Index row = blk.index.x;
  const auto values = load(blk, tile<1, 64>(x, row, 0), fill(0));
  const auto slopes = load(blk, tile<1, 64>(grad, row, 0), fill(0));
  const auto n = sqrt(reduce_rows(blk, values * values));
  const auto y = values / n;
  copy(blk, (slopes - y * reduce_rows(blk, slopes * y)) / n, tile<1, 64>(out, row, 0));
}

void unit_rows_backward(Queue& q, AnyMatrix<const float> x, AnyMatrix<const float> grad, AnyMatrix<float> out) {
  if (x.shape() != out.shape() || grad.shape() != out.shape() || x.extent(1) > 64)
    throw ArgumentError("x, grad and out need one shape, with up to 64 columns");
  q.launch<kernel>(Grid{.blocks = x.extent(0)}, x, grad, out);
}
TEGEL_EXPORT(unit_rows_backward, x, grad, out);

int main() { return course::unit_rows_backward(unit_rows_backward); }
