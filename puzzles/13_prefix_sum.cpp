// Puzzle 13. Prefix sum: running totals in six rounds
//
// A running total looks as serial as anything can be, but it yields to doubling. In the first
// round, each cell adds the one 1 place before it. Then the one 2 places before, then 4. After each
// round, a cell holds the sum of twice as many inputs.
//
//    3 1 4 1 5   ->   3 4 5 5 6   ->   3 4 8 9 11   ->   3 4 8 9 14
//
// Unlike in the dot product, a cell that one thread reads is written by another in the same round.
// One barrier a round is therefore not enough: all must have read before any writes, and all must
// have written before any reads again.
//
// Task: out(i) = in(0) + ... + in(i), for n up to 64.
// Goal: at most 6 global load requests.
// Goal: at most 90 shared load requests.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out, Shared<float, 64> cells) {
  const int i = t.local.x;
  // Your code goes here.
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = 64}, in, out);
}

int main() { return course::prefix_sum(solve); }
