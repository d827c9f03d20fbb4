// Puzzle 24. Tiles: writing for a whole block
//
// By now, most of your lines deal out elements to threads and guard edges. Tegel can do both. A
// kernel that takes a `Block<32>` in place of a `Thread` says what the block does, and `blk.index`
// says which block it is.
//
// `tile<4, 8>(in, r, c)` is a view of tile number (r, c). It knows where the matrix ends, and is
// smaller there. `block_reduce(blk, view, 0.0F)` has the block add up any view.
//
// All 32 threads still run this code, so a plain store would be made 32 times. Block-level code
// writes memory only through calls that know this, such as `copy`, `for_each`, or `once(blk, [&] {
// ... })`.
//
// Task: out(r, c) is the sum of tile (r, c), for tiles of 4 rows and 8 columns.
// Goal: at most 40 global load requests.
#include "course.hpp"

TEGEL_FN void kernel(Block<32> blk, Matrix<const float> in, Matrix<float> out) {
  const Index r = blk.index.y;
  const Index c = blk.index.x;
  // Your code goes here.
}

void solve(Queue& q, Matrix<const float> in, Matrix<float> out) {
  q.launch<kernel>(Grid{.blocks = {out.extent(1), out.extent(0)}}, in, out);
}

int main() { return course::tiles(solve); }
