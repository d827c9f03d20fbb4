// Puzzle 29. A scan across blocks, in one launch
//
// A block can scan its own piece. To finish, it needs the total of all earlier pieces, and so must
// wait for the block before it. That takes two precautions.
//
// Blocks start in any order, and not all fit on a GPU at once. One that waits for a block that has
// not started may wait forever. So each draws a ticket, and takes the piece of that number: whoever
// has the ticket before has started.
//
// And a flag says nothing of other memory, unless it is told to. Set it with `atomic_store(flag, 1,
// MemoryOrder::release)` after writing the total. A thread that then sees the 1 through
// `atomic_load(flag, MemoryOrder::acquire)` can read that total.
//
// Task: out(i) is the sum of in(0) to in(i). Thread 0 learns `before`, the total of the earlier
// pieces, from totals(piece - 1). Then it publishes totals(piece), which includes this piece.
#include "course.hpp"
#include "judges/grids.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out, Span<int> ticket, Span<int> ready,
                     Span<float> totals) {
  const int piece = block_broadcast(t, t.local.x == 0 ? atomic_add(ticket(0), 1) : 0, 0);
  const Index i = piece * 32 + t.local.x;
  const float within = block_scan(t, in.load(i, fill(0)));
  const float total = block_broadcast(t, within, 31);
  float before = 0;
  if (t.local.x == 0) {
    // Your code goes here.
  }
  out.store(i, block_broadcast(t, before, 0) + within);
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  const Index pieces = ceil_div(in.size(), 32);
  auto ticket = q.upload({0});
  auto ready = q.upload(std::vector<int>(pieces));
  auto totals = q.allocate<float>(pieces);
  q.launch<kernel>(Grid{.blocks = pieces, .threads = 32}, in, out, ticket, ready, totals);
}

int main() { return course::chained_scan(solve); }
