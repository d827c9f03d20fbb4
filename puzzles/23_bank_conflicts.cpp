// Puzzle 23. Bank conflicts: shared memory has a grain too
//
// A transpose reads rows and writes columns, so one side would waste sectors. This kernel avoids
// that by turning each tile around in shared memory. But now the profile shows a different waste.
//
// Shared memory is 32 banks wide: float number w lies in bank w % 32. Each bank serves one word at
// a time, so lanes that want different words of one bank take turns. Each turn is called a
// wavefront. In a tile that is 32 floats wide, where does a column lie? See for yourself:
//
//    tegel layout 'row_major(32,32)' --color bank
//
// Task: transpose a matrix whose extents are multiples of 32. The output is right already. A change
// of one character removes the conflict.
// Goal: at most 0 wasted wavefronts.
// Goal: at most 0 wasted sectors.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Matrix<const float> in, Matrix<float> out, Shared<float, 32, 32> cells) {
  const Index top = 32 * t.block.y;
  const Index left = 32 * t.block.x;
  const int x = t.local.x;
  for (int y = t.local.y; y < 32; y += 8) cells(y, x) = in(top + y, left + x);
  t.barrier();
  for (int y = t.local.y; y < 32; y += 8) out(left + y, top + x) = cells(x, y);
}

void solve(Queue& q, Matrix<const float> in, Matrix<float> out) {
  q.launch<kernel>(Grid{.blocks = {in.extent(1) / 32, in.extent(0) / 32}, .threads = {32, 8}}, in, out);
}

int main() { return course::bank_conflicts(solve); }
