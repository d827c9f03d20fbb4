// Puzzle 18. Block collectives: each thread finds its place
//
// Folds and prefix sums are needed so often that Tegel has them ready. Each thread gives one value.
// `block_reduce(t, x)` returns the total to all, and `block_exclusive_scan(t, x, 0)` returns the
// sum over the threads before this one. As with a barrier, every thread of the block must make the
// call.
//
// A prefix sum is how threads share out places without talking. If each thread that has something
// to write counts 1, and the others 0, then the sum before a thread is its own place in the output.
//
// Task: move the positive elements of `in` to the front of `out`, in their order, and fill the rest
// with zeros, for n up to 128. Let no element be written twice.
// Goal: at most 10 global load requests.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out) {
  const int i = t.local.x;
  const float x = in.load(i, fill(0));
  // Your code goes here.
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = 128}, in, out);
}

int main() { return course::block_collectives(solve); }
