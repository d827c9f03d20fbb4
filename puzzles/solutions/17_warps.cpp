// A solution to puzzle 17.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out) {
  const float x = in(t.global.x);
  float least = x;
  for (int m = 16; m > 0; m /= 2) least = min(least, warp_shuffle_xor(t, least, m));
  out(t.global.x) = x - least;
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = in.size()}, in, out);
}

int main() { return course::warps(solve); }
