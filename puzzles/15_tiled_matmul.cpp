// Puzzle 15. Tiled matrix product: load once, use eight times
//
// The kernel below is right, and slow. Each thread reads a whole row of `a` and a whole column of
// `b` from global memory, though the seven threads beside it read the same row, and the seven above
// and below it the same column.
//
// Walk along k in steps of 8 instead. In each step the block loads one 8 x 8 tile of `a` and one of
// `b` into shared memory, an element of each for each thread. Then every thread adds its eight
// products from the tiles.
//
// Two things go wrong easily. Tiles stick out past the edges, and a thread with no output must
// still load its part, with zeros outside. And a fast thread must not load the next tile while a
// slow one still reads this one.
//
// Task: c = a b, for any sizes.
// Goal: at most 100 global load requests.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Matrix<const float> a, Matrix<const float> b, Matrix<float> c,
                     Shared<float, 8, 8> a_tile, Shared<float, 8, 8> b_tile) {
  const Index row = t.global.y;
  const Index col = t.global.x;
  if (!c.contains({row, col})) return;
  float sum = 0;
  for (Index k = 0; k < a.extent(1); ++k) sum += a(row, k) * b(k, col);
  c(row, col) = sum;
}

void solve(Queue& q, Matrix<const float> a, Matrix<const float> b, Matrix<float> c) {
  q.launch<kernel>(Grid{.blocks = {ceil_div(c.extent(1), 8), ceil_div(c.extent(0), 8)}, .threads = {8, 8}}, a, b, c);
}

int main() { return course::tiled_matmul(solve); }
