// A solution to puzzle 25.
#include "../course.hpp"

TEGEL_FN void kernel(Block<32> blk, Matrix<const f16> a, Matrix<const f16> b, Matrix<float> c,
                     Shared<f16, 32, 16> a_tile, Shared<f16, 16, 32> b_tile) {
  const Index row = blk.index.y;
  const Index col = blk.index.x;
  Fragment<float, 32, 32, 32> sums{};  // 32 x 32 zeros, held by 32 threads
  for (Index k = 0; k < ceil_div(a.extent(1), 16); ++k) {
    copy(blk, tile<32, 16>(a, row, k), a_tile, fill(0));
    copy(blk, tile<16, 32>(b, k, col), b_tile, fill(0));
    blk.barrier();
    mma(blk, a_tile, b_tile, sums);
    blk.barrier();
  }
  copy(blk, sums, tile<32, 32>(c, row, col));
}

void solve(Queue& q, Matrix<const f16> a, Matrix<const f16> b, Matrix<float> c) {
  q.launch<kernel>(Grid{.blocks = {ceil_div(c.extent(1), 32), ceil_div(c.extent(0), 32)}}, a, b, c);
}

int main() { return course::tensor_cores(solve); }
