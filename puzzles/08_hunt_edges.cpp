// Puzzle 8. Bug hunt: two mistakes at the two ends
//
// This kernel should add up each element and its two neighbours, where it has them. It is right in
// the middle and wrong at both ends, for two different reasons.
//
// The checker finds one of them. Read its report from the left: the line, the coordinate, and the
// thread. The other bug touches no memory at all, so only the output gives it away. Ask what the
// loop's first value is in thread 0, or print it.
//
// For a closer look, `tegel check FILE --debugger gdb` stops at the first finding, inside the
// thread that caused it.
//
// Task: repair the kernel.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out) {
  const unsigned i = t.global.x;
  if (i >= in.size()) return;
  float sum = 0;
  for (unsigned j = i - 1; j <= i + 1; ++j) {
    if (j <= in.size()) sum += in(j);
  }
  out(i) = sum;
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = ceil_div(in.size(), 32), .threads = 32}, in, out);
}

int main() { return course::hunt_edges(solve); }
