// A solution to puzzle 15.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Matrix<const float> a, Matrix<const float> b, Matrix<float> c,
                     Shared<float, 8, 8> a_tile, Shared<float, 8, 8> b_tile) {
  const Index row = t.global.y;
  const Index col = t.global.x;
  float sum = 0;
  const int y = t.local.y;
  const int x = t.local.x;
  for (Index first = 0; first < a.extent(1); first += 8) {
    a_tile(y, x) = a.load({row, first + x}, fill(0));
    b_tile(y, x) = b.load({first + y, col}, fill(0));
    t.barrier();
    for (int k = 0; k < 8; ++k) sum += a_tile(y, k) * b_tile(k, x);
    t.barrier();
  }
  c.store({row, col}, sum);  // does nothing outside
}

void solve(Queue& q, Matrix<const float> a, Matrix<const float> b, Matrix<float> c) {
  q.launch<kernel>(Grid{.blocks = {ceil_div(c.extent(1), 8), ceil_div(c.extent(0), 8)}, .threads = {8, 8}}, a, b, c);
}

int main() { return course::tiled_matmul(solve); }
