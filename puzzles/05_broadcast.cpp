// Puzzle 5. Broadcast: many threads read one element
//
// Inputs need not have the output's shape. The rule that never fails is to give each output element
// a thread, and let that thread work out which inputs it needs.
//
// Here all threads of a row want the same count, and all threads of a column the same price. Any
// number of threads may read one element at once; only writes can race. Nothing is copied to make
// the shapes match: each input is simply indexed by fewer coordinates.
//
// Task: fill a price list, in which out(row, col) is the cost of counts(row) items at prices(col)
// each. It has at most 8 rows and 8 columns.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> counts, Span<const float> prices, Matrix<float> out) {
  // Your code goes here.
}

void solve(Queue& q, Span<const float> counts, Span<const float> prices, Matrix<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = {8, 8}}, counts, prices, out);
}

int main() { return course::broadcast(solve); }
