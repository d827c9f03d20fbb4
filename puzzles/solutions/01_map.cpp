// A solution to puzzle 1.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out) {
  const int i = t.local.x;
  out(i) = 2 * in(i) + 1;
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = in.size()}, in, out);
}

int main() { return course::map(solve); }
