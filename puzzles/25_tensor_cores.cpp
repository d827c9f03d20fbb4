// Puzzle 25. Tensor cores: a warp multiplies whole tiles
//
// A tensor core multiplies two small matrices of 16-bit floats in one instruction, many times
// faster than single multiplications can. The whole warp takes part, and the sums lie spread over
// its lanes' registers in a pattern that the hardware dictates.
//
// A `Fragment` is such a matrix in registers, and `mma(blk, a_tile, b_tile, sums)` adds the product
// of two tiles to it. The sums are floats, so long ones stay accurate.
//
// The plan is that of the tiled product, barriers and all, with one call for each step. `copy(blk,
// from, to, fill(0))` brings a tile into shared memory, with zeros past the edge. `copy(blk, sums,
// to)` writes a fragment out, and skips what lies past the edge.
//
// Task: c = a b, for any sizes. Each block makes a 32 x 32 tile of c, and walks along k in steps of
// 16.
// Goal: at most 150 global load requests.
#include "course.hpp"

TEGEL_FN void kernel(Block<32> blk, Matrix<const f16> a, Matrix<const f16> b, Matrix<float> c,
                     Shared<f16, 32, 16> a_tile, Shared<f16, 16, 32> b_tile) {
  const Index row = blk.index.y;
  const Index col = blk.index.x;
  Fragment<float, 32, 32, 32> sums{};  // 32 x 32 zeros, held by 32 threads
  // Your code goes here.
}

void solve(Queue& q, Matrix<const f16> a, Matrix<const f16> b, Matrix<float> c) {
  q.launch<kernel>(Grid{.blocks = {ceil_div(c.extent(1), 32), ceil_div(c.extent(0), 32)}}, a, b, c);
}

int main() { return course::tensor_cores(solve); }
