// Puzzle 3. Guards: more threads than elements
//
// The hardware starts threads in groups of 32, called warps, so real launches have round numbers of
// threads. The data seldom has a round size. The threads that are left over still run the kernel,
// and reach past the end.
//
// On a GPU that often goes unnoticed: the stray store lands in some other tensor, and the damage
// shows up much later. Run this puzzle as it is. The outputs are right, and yet the checker names
// the line and the threads at fault.
//
// Task: out(i) = in(i) * in(i), with no access outside either tensor. `in.size()` is the number of
// elements, at most 32. Leave the launch as it is.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out) {
  const int i = t.local.x;
  out(i) = in(i)*in(i);
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = 32}, in, out);
}

int main() { return course::guards(solve); }
