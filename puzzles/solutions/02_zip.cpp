// A solution to puzzle 2.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> a, Span<const float> b, Span<float> out) {
  const int i = t.local.x;
  out(i) = abs(a(i) - b(i));
}

void solve(Queue& q, Span<const float> a, Span<const float> b, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = a.size()}, a, b, out);
}

int main() { return course::zip(solve); }
