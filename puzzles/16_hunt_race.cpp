// Puzzle 16. Bug hunt: right today, wrong tomorrow
//
// This kernel gives each element the sum of all the others. Its outputs are right here, and on a
// GPU they may be right for months, until a busier machine or a new compiler runs the threads in
// another order.
//
// No test of outputs can rule that out. The checker asks a different question: when two threads
// touch one cell and one of them writes, does anything in the program force one to come first? Its
// report names both lines and both threads.
//
// Task: repair the kernel. Then try `tegel check FILE --barriers`, which says what each barrier is
// good for.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out, Shared<float, 64> cells, Shared<float, 1> total) {
  const int i = t.local.x;
  cells(i) = in(i);
  t.barrier();
  if (i == 0) {
    float sum = 0;
    for (int j = 0; j < in.size(); ++j) sum += cells(j);
    total(0) = sum;
  }
  out(i) = total(0) - cells(i);
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = in.size()}, in, out);
}

int main() { return course::hunt_race(solve); }
