// A solution to puzzle 12.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<const float> taps, Span<float> out, Shared<float, 39> cells,
                     Shared<float, 8> weights) {
  const int mine = t.local.x;
  const Index i = t.global.x;
  cells(mine) = in.load(i, fill(0));
  if (mine < taps.size() - 1) cells(32 + mine) = in.load(i + 32, fill(0));
  if (mine < taps.size()) weights(mine) = taps(mine);
  t.barrier();
  float sum = 0;
  for (int j = 0; j < taps.size(); ++j) sum += cells(mine + j) * weights(j);
  if (i < out.size()) out(i) = sum;
}

void solve(Queue& q, Span<const float> in, Span<const float> taps, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = ceil_div(in.size(), 32), .threads = 32}, in, taps, out);
}

int main() { return course::convolution(solve); }
