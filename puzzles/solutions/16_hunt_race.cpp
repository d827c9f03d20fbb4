// A solution to puzzle 16.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out, Shared<float, 64> cells, Shared<float, 1> total) {
  const int i = t.local.x;
  cells(i) = in(i);
  t.barrier();
  if (i == 0) {
    float sum = 0;
    for (int j = 0; j < in.size(); ++j) sum += cells(j);
    total(0) = sum;
  }
  t.barrier();  // the others wait for thread 0's total
  out(i) = total(0) - cells(i);
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = in.size()}, in, out);
}

int main() { return course::hunt_race(solve); }
