// A solution to puzzle 3.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out) {
  const int i = t.local.x;
  if (i < in.size()) out(i) = in(i)*in(i);
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = 32}, in, out);
}

int main() { return course::guards(solve); }
