// A solution to puzzle 6.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out) {
  const Index i = t.global.x;
  if (i < in.size()) out(i) = in(in.size() - 1 - i);
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = ceil_div(in.size(), 64), .threads = 64}, in, out);
}

int main() { return course::blocks(solve); }
