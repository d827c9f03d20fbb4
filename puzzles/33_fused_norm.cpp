// Puzzle 33. A fused norm: read each element once
//
// A transformer adds a layer's output to its input, and normalises each row of the sum. As three
// kernels, that writes the sum and reads it twice. The arithmetic is nothing beside that traffic.
//
// A row fits into a block's registers. `load(blk, tile<1, 256>(m, row, 0), fill(0))` makes a
// `Fragment` of it, and `reduce_rows(blk, f)` gives a value for each row, which combines with the
// fragment as a number would: `f - reduce_rows(blk, f)`.
//
// Task: with s = x + residual, out = s / sqrt(mean(s * s) + 1), for each row. This is RMS norm. Rows
// have at most 256 elements.
// Goal: at most 100 global load requests.
#include "course.hpp"
#include "judges/models.hpp"

TEGEL_FN void kernel(Block<64> blk, Matrix<const float> x, Matrix<const float> residual, Matrix<float> out) {
  const Index row = blk.index.x;
  // Your code goes here.
}

void solve(Queue& q, Matrix<const float> x, Matrix<const float> residual, Matrix<float> out) {
  q.launch<kernel>(Grid{.blocks = x.extent(0)}, x, residual, out);
}

int main() { return course::fused_norm(solve); }
