// A solution to puzzle 20.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out, Shared<float, 32> cells) {
  const int i = t.local.x;
  // A thread past the end stays, to clear its cell and to reach the barriers.
  cells(i) = in.load(t.global.x, fill(0));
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
