// A solution to puzzle 21.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out) {
  for (int step = 0; step < 8; ++step) {
    const Index i = t.block.x * 256 + step * 32 + t.local.x;
    if (i < in.size()) out(i) = in(i) + 100;
  }
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = ceil_div(in.size(), 256), .threads = 32}, in, out);
}

int main() { return course::coalescing(solve); }
