// Puzzle 6. Blocks: more elements than a block has threads
//
// The threads so far formed one block. A block has at most 1024 threads, and runs on one of a GPU's
// many multiprocessors. To use them all, and to take on more data, launch a grid of blocks. They
// run in any order, some at the same time.
//
// `t.local.x` starts again from 0 in each block, and `t.block.x` says which block it is. A thread's
// place in the whole grid is `t.block.x * t.block_size.x + t.local.x`, which Tegel gives you as
// `t.global.x`. Its type is `Index`, a signed 64-bit integer.
//
// The number of blocks must be rounded up, which `ceil_div(n, 64)` does. The last block then has
// threads to spare.
//
// Task: `out` is `in` in reverse, for any size. Write the kernel, and correct the launch.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out) {
  // Your code goes here.
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = 64}, in, out);
}

int main() { return course::blocks(solve); }
