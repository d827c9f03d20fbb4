// Puzzle 27. Clusters: blocks that work together
//
// Blocks cannot wait for each other, since some may not start until others have ended. From Hopper
// on there is an exception. The blocks of a cluster, up to eight, run at the same time and can
// reach each other's shared memory.
//
// `cluster.barrier()` waits for all threads of all its blocks. `cluster.shared_of(rank, least)` is
// the `least` of the block with that rank, from 0 to `cluster.size() - 1`.
//
// One rule is new: a block's shared memory is gone when the block ends. So none may end while
// another might still read from it.
//
// Task: subtract from each element the least of all. Each of the four blocks has a quarter of the
// elements, and has found the least of those.
// Goal: at most 12 global load requests.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out, Shared<float, 1> least) {
  const Cluster cluster(t);
  const float x = in(t.global.x);
  float smallest = block_reduce(t, x, minimum{});
  // Your code goes here.
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 4, .threads = in.size() / 4, .cluster = 4}, in, out);
}

int main() { return course::clusters(solve); }
