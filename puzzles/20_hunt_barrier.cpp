// Puzzle 20. Bug hunt: it passed on round sizes
//
// This kernel sums each piece of 32 elements. It was tested on sizes that are multiples of 32, and
// on those it is flawless.
//
// On other sizes, one innocent line has two effects. A barrier that some threads never reach may
// hang a GPU, or let the rest through too early. And shared memory is not zeroed: a cell that
// nobody wrote holds whatever the last kernel left there.
//
// Task: repair the kernel, so that both findings go away.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out, Shared<float, 32> cells) {
  const int i = t.local.x;
  if (t.global.x >= in.size()) return;
  cells(i) = in(t.global.x);
  for (int half = 16; half > 0; half /= 2) {
    t.barrier();
    if (i < half) cells(i) += cells(i + half);
  }
  if (i == 0) out(t.block.x) = cells(0);
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = out.size(), .threads = 32}, in, out);
}

int main() { return course::hunt_barrier(solve); }
