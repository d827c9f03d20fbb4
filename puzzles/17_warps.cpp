// Puzzle 17. Warps: passing values with no memory
//
// The 32 threads of a warp, its lanes, can hand each other values straight from their registers.
// `warp_shuffle_xor(t, x, m)` gives each lane the x of the lane whose number is its own, xor m. All
// 32 must make the call together.
//
// With m = 16, lanes swap across the two halves of the warp. If each keeps the smaller value, both
// halves hold the same 16 candidates. Go on with 8, 4, 2 and 1, and every lane has the least of all
// 32, with no shared memory and no barrier. This pattern is called a butterfly.
//
// Once you have written it, you may say `warp_reduce(t, x, minimum{})` instead.
//
// Task: subtract from each element the least of its group of 32. The size is a multiple of 32.
// Goal: at most 8 global load requests.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out) {
  const float x = in(t.global.x);
  // Your code goes here.
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = in.size()}, in, out);
}

int main() { return course::warps(solve); }
