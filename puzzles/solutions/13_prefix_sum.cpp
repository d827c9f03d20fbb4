// A solution to puzzle 13.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out, Shared<float, 64> cells) {
  const int i = t.local.x;
  float total = in.load(i, fill(0));
  for (int distance = 1; distance < 64; distance *= 2) {
    cells(i) = total;
    t.barrier();
    if (i >= distance) total += cells(i - distance);
    t.barrier();
  }
  if (i < out.size()) out(i) = total;
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = 64}, in, out);
}

int main() { return course::prefix_sum(solve); }
