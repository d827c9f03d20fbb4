// Puzzle 22. Vectors: sixteen bytes at a time
//
// A thread can load four floats with one instruction. That quarters the requests, and keeps more
// bytes on their way at once, which is what a kernel needs to reach the memory's full speed.
//
// `load_vector<4>(in, i)` gives in(i) to in(i + 3) as a `Vec<float, 4>`, and `store_vector(out, i,
// v)` stores one. Arithmetic and functions such as `max` work lane by lane. Note that i counts
// floats, not vectors.
//
// The size need not be a multiple of four. `load_vector<4>(in, i, fill(0))` and `store_clipped(out,
// i, v)` mind the end for you.
//
// Task: out(i) = 3 * in(i) where that is positive, and otherwise 0. Give each thread four elements,
// and launch fewer threads.
// Goal: at most 24 global load requests.
// Goal: at most 24 global store requests.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out) {
  const Index i = t.global.x;
  if (i < in.size()) out(i) = max(3 * in(i), 0.0F);
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = ceil_div(in.size(), 128), .threads = 128}, in, out);
}

int main() { return course::vectors(solve); }
