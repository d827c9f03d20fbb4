// Puzzle 36. Its gradient
//
// To train through an operator, PyTorch needs a second kernel. It gets `grad`, how the loss changes
// with each output, and says how the loss changes with each input.
//
// Take one row x of length n, and y = x / n. Moving x along y changes n and leaves y alone, so that
// part of `grad` drops out. Moving x in any other direction moves y by as much, over n.
//
// The judge nudges each input in turn, as `torch.autograd.gradcheck` does. Once this is solved, run
// `python use_in_pytorch.py` to train through both kernels.
//
// Task: out = (grad - y * sum(grad * y)) / n, for each row.
#include <tegel/export.hpp>

#include "course.hpp"
#include "judges/models.hpp"

template <class T>
using AnyMatrix = Tensor<T, Strided<dyn, dyn>>;

TEGEL_FN void kernel(Block<32> blk, AnyMatrix<const float> x, AnyMatrix<const float> grad, AnyMatrix<float> out) {
  const Index row = blk.index.x;
  // Your code goes here.
}

void unit_rows_backward(Queue& q, AnyMatrix<const float> x, AnyMatrix<const float> grad, AnyMatrix<float> out) {
  if (x.shape() != out.shape() || grad.shape() != out.shape() || x.extent(1) > 64)
    throw ArgumentError("x, grad and out need one shape, with up to 64 columns");
  q.launch<kernel>(Grid{.blocks = x.extent(0)}, x, grad, out);
}
TEGEL_EXPORT(unit_rows_backward, x, grad, out);

int main() { return course::unit_rows_backward(unit_rows_backward); }
