// A solution to puzzle 19.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Matrix<const float> in, Matrix<float> out) {
  constexpr float lowest = -3.4e38F;
  const Index row = t.block.x;
  const Index cols = in.extent(1);
  float largest = lowest;
  for (Index col = t.local.x; col < cols; col += 64) largest = max(largest, in(row, col));
  largest = block_reduce(t, largest, maximum{});
  float sum = 0;
  for (Index col = t.local.x; col < cols; col += 64) sum += exp(in(row, col) - largest);
  sum = block_reduce(t, sum);
  for (Index col = t.local.x; col < cols; col += 64) out(row, col) = exp(in(row, col) - largest) / sum;
}

void solve(Queue& q, Matrix<const float> in, Matrix<float> out) {
  q.launch<kernel>(Grid{.blocks = in.extent(0), .threads = 64}, in, out);
}

int main() { return course::softmax(solve); }
