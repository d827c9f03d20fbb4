// Puzzle 19. Softmax: two reductions and a map in one kernel
//
// Softmax turns a row of scores into shares that add up to 1: exp(x), divided by the row's sum of
// exp(x). Taken literally, that fails, for exp overflows a float at 89. Subtracting the same number
// from the whole row changes no share, so subtract the row's largest.
//
// That makes three passes: find the largest, sum the exponentials, and write the shares. In each, a
// thread strides along the row as in the axis sum. Between them, `block_reduce(t, x, maximum{})`
// and `block_reduce(t, x)` give all threads the result.
//
// A thread with no element still takes part, with a value that changes nothing. `lowest` is one for
// a maximum.
//
// Task: the softmax of each row.
// Goal: at most 80 global load requests.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Matrix<const float> in, Matrix<float> out) {
  constexpr float lowest = -3.4e38F;
  const Index row = t.block.x;
  const Index cols = in.extent(1);
  // Your code goes here.
}

void solve(Queue& q, Matrix<const float> in, Matrix<float> out) {
  q.launch<kernel>(Grid{.blocks = in.extent(0), .threads = 64}, in, out);
}

int main() { return course::softmax(solve); }
