// A solution to puzzle 27.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out, Shared<float, 1> least) {
  const Cluster cluster(t);
  const float x = in(t.global.x);
  float smallest = block_reduce(t, x, minimum{});
  if (t.local.x == 0) least(0) = smallest;
  cluster.barrier();
  for (int rank = 0; rank < cluster.size(); ++rank) smallest = min(smallest, cluster.shared_of(rank, least)(0));
  out(t.global.x) = x - smallest;
  cluster.barrier();  // nobody leaves while its memory may be read
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 4, .threads = in.size() / 4, .cluster = 4}, in, out);
}

int main() { return course::clusters(solve); }
