// A solution to puzzle 10.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out, Shared<float, 32> cells) {
  const int i = t.local.x;
  const Index n = in.size();
  if (i < n) cells(i) = in(i);
  t.barrier();
  if (i >= n) return;  // no barrier follows
  float largest = cells(i);
  for (int j = max(i - 2, 0); j <= i + 2 && j < n; ++j) largest = max(largest, cells(j));
  out(i) = largest;
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = 32}, in, out);
}

int main() { return course::pooling(solve); }
