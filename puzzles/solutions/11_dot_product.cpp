// A solution to puzzle 11.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> a, Span<const float> b, Span<float> out, Shared<float, 64> cells) {
  const int i = t.local.x;
  cells(i) = i < a.size() ? a(i) * b(i) : 0;
  for (int half = 32; half > 0; half /= 2) {
    t.barrier();
    if (i < half) cells(i) += cells(i + half);
  }
  if (i == 0) out(0) = cells(0);
}

void solve(Queue& q, Span<const float> a, Span<const float> b, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = 64}, a, b, out);
}

int main() { return course::dot_product(solve); }
