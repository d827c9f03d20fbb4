// A solution to puzzle 30.
#include "../course.hpp"
#include "../judges/grids.hpp"

constexpr int threads = 256;
constexpr int capacity = 1024;

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out, Shared<float, capacity> cells) {
  const Index first = t.block.x * 1024;
  const Index count = min(in.size() - first, 1024);
  for (Index i = t.local.x; i < count; i += threads) cells(i) = in(first + i);
  t.barrier();
  for (Index i = t.local.x; i < count; i += threads) out(first + i) = cells(count - 1 - i);
}

course::BlockNeeds solve(Queue& q, Span<const float> in, Span<float> out) {
  const Grid grid{.blocks = ceil_div(in.size(), 1024), .threads = threads};
  q.launch<kernel>(grid, in, out);
  return {threads, q.occupancy<kernel>(grid, in, out).shared_bytes};
}

int main() { return course::occupancy(solve); }
