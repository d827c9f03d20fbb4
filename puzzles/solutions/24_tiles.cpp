// A solution to puzzle 24.
#include "../course.hpp"

TEGEL_FN void kernel(Block<32> blk, Matrix<const float> in, Matrix<float> out) {
  const Index r = blk.index.y;
  const Index c = blk.index.x;
  const float sum = block_reduce(blk, tile<4, 8>(in, r, c), 0.0F);
  once(blk, [&] { out(r, c) = sum; });
}

void solve(Queue& q, Matrix<const float> in, Matrix<float> out) {
  q.launch<kernel>(Grid{.blocks = {out.extent(1), out.extent(0)}}, in, out);
}

int main() { return course::tiles(solve); }
