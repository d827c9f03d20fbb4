// Puzzle 4. Two dimensions: threads in rows and columns
//
// Threads can be arranged in up to three dimensions. With `.threads = {8, 8}` there are 64, and
// each has a `t.local.x` and a `t.local.y` from 0 to 7.
//
// A `Matrix` is indexed as `in(row, col)`, and has `in.extent(0)` rows and `in.extent(1)` columns.
// Mind the order: x comes first in a launch, but belongs with the column, which comes last in an
// index. Neighbours in x are then neighbours in memory, and a later puzzle shows why that matters.
//
// Task: mirror the matrix from left to right, so that the first column of `out` is the last of
// `in`. It has at most 8 rows and 8 columns, so each axis needs a guard.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Matrix<const float> in, Matrix<float> out) {
  // Your code goes here.
}

void solve(Queue& q, Matrix<const float> in, Matrix<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = {8, 8}}, in, out);
}

int main() { return course::two_dimensions(solve); }
