// Puzzle 32. The loop over tiles
//
// The last puzzle's stages, barriers and phases are the same in every kernel, so the library has
// them. A `Tiled` parameter takes a matrix, and
//
//   for (const auto [x, y] : pipelined(blk, a.row(i), b.col(j))) ...
//
// gives the block one tile of each, step by step, while later ones load: by TMA on Hopper, and by
// cp.async on older GPUs. Tiles have zeros past the edges, and need no barriers.
//
// A `Fragment` is a value. It takes operators and functions, element by element, as in `f * 2` or
// `min(f, 100)`.
//
// Task: c = min(a b, 1000), for any sizes. Each block makes a 64 x 64 tile of c. No thread should
// load anything itself.
// Goal: at most 0 global load requests.
#include "course.hpp"
#include "judges/models.hpp"

TEGEL_FN void kernel(Block<128> blk, Tiled<const f16, 64, 32> a, Tiled<const f16, 32, 64> b, Matrix<float> c) {
  Fragment<float, 64, 64, 128> sums{};
  // Your code goes here.
}

void solve(Queue& q, Matrix<const f16> a, Matrix<const f16> b, Matrix<float> c) {
  q.launch<kernel>(Grid::tiles<64, 64>(c.shape()), a, b, c);
}

int main() { return course::tile_loop(solve); }
