// Puzzle 11. Dot product: many values become one
//
// The products are a zip. The sum is the new part: `out(0) += x` in every thread is a race, and one
// thread adding up all 64 leaves the others idle.
//
// Fold the array in half instead. In the first round, each of the first 32 threads adds the cell 32
// places on to its own. In the next, 16 threads add the cell 16 places on, and so forth. After six
// rounds, cell 0 holds the total.
//
//    3 1 4 1 5 9 2 6   ->   8 10 6 7   ->   14 17   ->   31
//
// Each round reads what the one before wrote, so a barrier lies between them. Threads with no
// element still own a cell.
//
// Task: out(0) is the sum of a(i) * b(i), for n up to 64.
// Goal: at most 12 global load requests.
// Goal: at most 60 shared load requests.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> a, Span<const float> b, Span<float> out, Shared<float, 64> cells) {
  const int i = t.local.x;
  // Your code goes here.
}

void solve(Queue& q, Span<const float> a, Span<const float> b, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = 64}, a, b, out);
}

int main() { return course::dot_product(solve); }
