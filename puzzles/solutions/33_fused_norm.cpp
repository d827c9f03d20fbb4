// A solution to puzzle 33.
#include "../course.hpp"
#include "../judges/models.hpp"

TEGEL_FN void kernel(Block<64> blk, Matrix<const float> x, Matrix<const float> residual, Matrix<float> out) {
  const Index row = blk.index.x;
  const auto s = load(blk, tile<1, 256>(x, row, 0), fill(0)) + load(blk, tile<1, 256>(residual, row, 0), fill(0));
  copy(blk, s * rsqrt(reduce_rows(blk, s * s) / x.extent(1) + 1), tile<1, 256>(out, row, 0));
}

void solve(Queue& q, Matrix<const float> x, Matrix<const float> residual, Matrix<float> out) {
  q.launch<kernel>(Grid{.blocks = x.extent(0)}, x, residual, out);
}

int main() { return course::fused_norm(solve); }
