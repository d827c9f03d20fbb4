// A solution to puzzle 18.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out) {
  const int i = t.local.x;
  const float x = in.load(i, fill(0));
  const int kept = x > 0 ? 1 : 0;
  const int place = block_exclusive_scan(t, kept, 0);
  const int count = block_reduce(t, kept);
  if (kept == 1) out(place) = x;
  if (i >= count && i < out.size()) out(i) = 0;
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = 128}, in, out);
}

int main() { return course::block_collectives(solve); }
