// A solution to puzzle 8.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out) {
  // Unsigned, 0 - 1 was 4294967295, and the loop never ran. That is why Tegel's indices are signed.
  const Index i = t.global.x;
  if (i >= in.size()) return;
  float sum = 0;
  for (Index j = i - 1; j <= i + 1; ++j) {
    if (j >= 0 && j < in.size()) sum += in(j);
  }
  out(i) = sum;
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = ceil_div(in.size(), 32), .threads = 32}, in, out);
}

int main() { return course::hunt_edges(solve); }
