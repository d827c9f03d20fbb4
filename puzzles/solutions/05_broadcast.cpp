// A solution to puzzle 5.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> counts, Span<const float> prices, Matrix<float> out) {
  const int row = t.local.y;
  const int col = t.local.x;
  if (row < counts.size() && col < prices.size()) out(row, col) = counts(row) * prices(col);
}

void solve(Queue& q, Span<const float> counts, Span<const float> prices, Matrix<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = {8, 8}}, counts, prices, out);
}

int main() { return course::broadcast(solve); }
