// A solution to puzzle 4.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Matrix<const float> in, Matrix<float> out) {
  const int row = t.local.y;
  const int col = t.local.x;
  if (row < in.extent(0) && col < in.extent(1)) out(row, col) = in(row, in.extent(1) - 1 - col);
}

void solve(Queue& q, Matrix<const float> in, Matrix<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = {8, 8}}, in, out);
}

int main() { return course::two_dimensions(solve); }
