// A solution to puzzle 9.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out, Shared<float, 32> cells) {
  const int i = t.local.x;
  const Index n = in.size();
  if (i < n) cells(i) = in(i);
  t.barrier();
  if (i < n) out(i) = cells(i) - cells(n - 1 - i);
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = 32}, in, out);
}

int main() { return course::shared_memory(solve); }
