// Puzzle 14. Axis sum: a block for each row, of any length
//
// Rows can be summed independently, so give each a block: `t.block.x` is the row. But a row may be
// far longer than the block is wide.
//
// Let each thread first add up a share of the row by itself, in a local variable: the columns
// `t.local.x`, 32 further, 32 further still, and so on. That takes no shared memory and no barrier,
// and it is where nearly all the work gets done. What is left is 32 partial sums, to be folded as
// in the dot product.
//
// Task: out(row) is the sum of that row.
// Goal: at most 30 global load requests.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Matrix<const float> in, Span<float> out, Shared<float, 32> cells) {
  const Index row = t.block.x;
  const int i = t.local.x;
  // Your code goes here.
}

void solve(Queue& q, Matrix<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = in.extent(0), .threads = 32}, in, out);
}

int main() { return course::axis_sum(solve); }
