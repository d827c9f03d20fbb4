// A solution to puzzle 29.
#include "../course.hpp"
#include "../judges/grids.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out, Span<int> ticket, Span<int> ready,
                     Span<float> totals) {
  const int piece = block_broadcast(t, t.local.x == 0 ? atomic_add(ticket(0), 1) : 0, 0);
  const Index i = piece * 32 + t.local.x;
  const float within = block_scan(t, in.load(i, fill(0)));
  const float total = block_broadcast(t, within, 31);
  float before = 0;
  if (t.local.x == 0) {
    if (piece > 0) {
      while (atomic_load(ready(piece - 1), MemoryOrder::acquire) == 0) {
      }
      before = totals(piece - 1);
    }
    totals(piece) = before + total;
    atomic_store(ready(piece), 1, MemoryOrder::release);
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
