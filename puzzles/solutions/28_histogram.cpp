// A solution to puzzle 28.
#include "../course.hpp"
#include "../judges/grids.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out, Shared<int, 10> bins) {
  const int i = t.local.x;
  if (i < 10) bins(i) = 0;
  t.barrier();
  if (t.global.x < in.size()) atomic_add(bins(static_cast<int>(in(t.global.x))), 1);
  t.barrier();
  if (i < 10) atomic_add(out(i), static_cast<float>(bins(i)));
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.upload(std::vector<float>(10), out);
  q.launch<kernel>(Grid{.blocks = ceil_div(in.size(), 256), .threads = 256}, in, out);
}

int main() { return course::digit_counts(solve); }
