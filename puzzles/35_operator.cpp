// Puzzle 35. A PyTorch operator
//
// `TEGEL_EXPORT` offers a host function to Python. It takes PyTorch's tensors where they lie, with no
// copy, and one decorator makes an operator of it. `use_in_pytorch.py` does that with this file.
//
// A tensor from PyTorch need not be contiguous: `x.T` and `x[:, ::2]` are views with other strides. A
// `Matrix` would refuse them, so the parameters here take any strides. `x(i, j)` and `tile` follow
// them by themselves, and pointer arithmetic does not.
//
// Task: scale each row to length 1: out = x / sqrt(sum(x * x)). Rows have at most 64 elements, and
// none is all zeros. The judge passes x as a transposed view.
#include <tegel/export.hpp>

#include "course.hpp"
#include "judges/models.hpp"

template <class T>
using AnyMatrix = Tensor<T, Strided<dyn, dyn>>;

TEGEL_FN void kernel(Block<32> blk, AnyMatrix<const float> x, AnyMatrix<float> out) {
  const Index row = blk.index.x;
  // Your code goes here.
}

void unit_rows(Queue& q, AnyMatrix<const float> x, AnyMatrix<float> out) {
  if (x.shape() != out.shape() || x.extent(1) > 64)
    throw ArgumentError("x and out need one shape, with up to 64 columns");
  q.launch<kernel>(Grid{.blocks = x.extent(0)}, x, out);
}
TEGEL_EXPORT(unit_rows, x, out);

int main() { return course::unit_rows(unit_rows); }
