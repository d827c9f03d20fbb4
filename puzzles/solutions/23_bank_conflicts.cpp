// A solution to puzzle 23.
#include "../course.hpp"

// With one unused float after each row, a column moves on by one bank from row to row.
TEGEL_FN void kernel(Thread t, Matrix<const float> in, Matrix<float> out, Shared<float, 32, 33> cells) {
  const Index top = 32 * t.block.y;
  const Index left = 32 * t.block.x;
  const int x = t.local.x;
  for (int y = t.local.y; y < 32; y += 8) cells(y, x) = in(top + y, left + x);
  t.barrier();
  for (int y = t.local.y; y < 32; y += 8) out(left + y, top + x) = cells(x, y);
}

void solve(Queue& q, Matrix<const float> in, Matrix<float> out) {
  q.launch<kernel>(Grid{.blocks = {in.extent(1) / 32, in.extent(0) / 32}, .threads = {32, 8}}, in, out);
}

int main() { return course::bank_conflicts(solve); }
