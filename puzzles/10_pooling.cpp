// Puzzle 10. Pooling: a window that slides
//
// Shared memory pays when many threads want the same element. With a window of five, each input is
// wanted five times: fetch it from global memory once, and the other reads are cheap.
//
// At the ends the window sticks out. You can cut the loop short with `max` and `min`, or pad the
// data with a value that changes nothing. For a sum that is 0. Think about what it is for a
// maximum, and look at the signs of the input.
//
// Task: out(i) is the largest of in(i - 2) to in(i + 2), among those that exist, for n up to 32.
// Goal: at most 2 global load requests.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out, Shared<float, 32> cells) {
  const int i = t.local.x;
  const Index n = in.size();
  // Your code goes here.
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = 32}, in, out);
}

int main() { return course::pooling(solve); }
