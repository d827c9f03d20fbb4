// Puzzle 2. Zip: several inputs, and threads that keep apart
//
// A thread may read as many tensors as it likes. What makes a kernel like this one safe is the
// other side: each element of `out` is written by exactly one thread. Threads run in no particular
// order, so two that wrote one element would leave either value. That is a race, and the checker
// that runs your code reports it even when the result looks right.
//
// Kernels call only functions that are built for the device. Tegel has `min`, `max`, `abs`, `sqrt`,
// `exp` and the rest under their usual names; leave out the `std::`.
//
// Task: out(i) is the distance between a(i) and b(i), which is never negative.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> a, Span<const float> b, Span<float> out) {
  // Your code goes here.
}

void solve(Queue& q, Span<const float> a, Span<const float> b, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = a.size()}, a, b, out);
}

int main() { return course::zip(solve); }
