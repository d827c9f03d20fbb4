// A solution to puzzle 14.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Matrix<const float> in, Span<float> out, Shared<float, 32> cells) {
  const Index row = t.block.x;
  const int i = t.local.x;
  float share = 0;
  for (Index col = i; col < in.extent(1); col += 32) share += in(row, col);
  cells(i) = share;
  for (int half = 16; half > 0; half /= 2) {
    t.barrier();
    if (i < half) cells(i) += cells(i + half);
  }
  if (i == 0) out(row) = cells(0);
}

void solve(Queue& q, Matrix<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = in.extent(0), .threads = 32}, in, out);
}

int main() { return course::axis_sum(solve); }
