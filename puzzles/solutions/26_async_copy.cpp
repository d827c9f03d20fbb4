// A solution to puzzle 26.
#include "../course.hpp"

TEGEL_FN void kernel(Thread t, Matrix<const float> in, Span<float> out, Shared<float, 2, 8, 32> buffers) {
  const Index tiles = ceil_div(in.extent(0), 8);
  const auto fetch = [&](Index k) {
    if (k < tiles) copy_async(t, tile<8, 32>(in, k, 0), slice(buffers, k % 2), fill(0));
    commit_copies(t);  // a group may be empty
  };
  float sum = 0;
  fetch(0);
  for (Index k = 0; k < tiles; ++k) {
    fetch(k + 1);
    wait_copies<1>(t);  // tile k is here, and tile k + 1 may still be on its way
    t.barrier();
    for (int row = 0; row < 8; ++row) sum += buffers(k % 2, row, t.local.x);
    t.barrier();  // the next round refills this buffer
  }
  out(t.local.x) = sum;
}

void solve(Queue& q, Matrix<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = 32}, in, out);  // `in` has 32 columns
}

int main() { return course::async_copy(solve); }
