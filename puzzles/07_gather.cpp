// Puzzle 7. Gather: indices that come from data
//
// An embedding layer turns each token's id into a row of a table. The place to read is now itself
// read from memory. That is a gather. Ids may repeat, which does no harm, since reads do not race.
//
// But no launch can promise that the data makes sense. An index from memory needs a guard of its
// own, on both sides, and a rule for what to do when it fails. `table.load({row, col}, fill(0))` is
// such a rule: it gives 0 outside the table.
//
// This grid of blocks has two dimensions, so there are `t.global.x` and `t.global.y`.
//
// Task: row r of `out` is row ids(r) of `table`, or zeros if the table has no such row.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Matrix<const float> table, Span<const int> ids, Matrix<float> out) {
  // Your code goes here.
}

void solve(Queue& q, Matrix<const float> table, Span<const int> ids, Matrix<float> out) {
  const Grid grid{.blocks = {ceil_div(out.extent(1), 32), ceil_div(out.extent(0), 4)}, .threads = {32, 4}};
  q.launch<kernel>(grid, table, ids, out);
}

int main() { return course::gather(solve); }
