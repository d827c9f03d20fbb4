// A solution to puzzle 7.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Matrix<const float> table, Span<const int> ids, Matrix<float> out) {
  const Index row = t.global.y;
  const Index col = t.global.x;
  if (out.contains({row, col})) out(row, col) = table.load({ids(row), col}, fill(0));
}

void solve(Queue& q, Matrix<const float> table, Span<const int> ids, Matrix<float> out) {
  const Grid grid{.blocks = {ceil_div(out.extent(1), 32), ceil_div(out.extent(0), 4)}, .threads = {32, 4}};
  q.launch<kernel>(grid, table, ids, out);
}

int main() { return course::gather(solve); }
