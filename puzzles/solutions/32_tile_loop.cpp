// A solution to puzzle 32.
#include "../course.hpp"
#include "../judges/models.hpp"

TEGEL_FN void kernel(Block<128> blk, Tiled<const f16, 64, 32> a, Tiled<const f16, 32, 64> b, Matrix<float> c) {
  Fragment<float, 64, 64, 128> sums{};
  for (const auto [x, y] : pipelined(blk, a.row(blk.index.y), b.col(blk.index.x))) mma(blk, x, y, sums);
  copy(blk, min(sums, 1000), tile<64, 64>(c, blk.index));
}

void solve(Queue& q, Matrix<const f16> a, Matrix<const f16> b, Matrix<float> c) {
  q.launch<kernel>(Grid::tiles<64, 64>(c.shape()), a, b, c);
}

int main() { return course::tile_loop(solve); }
