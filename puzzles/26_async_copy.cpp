// Puzzle 26. Asynchronous copies: fetch the next tile while you use this one
//
// A load from global memory takes hundreds of cycles, and so far each block has sat through them.
// `copy_async` only starts a copy. With two buffers, the next tile can be on its way while the
// block works on this one.
//
// `commit_copies` closes a group of copies. `wait_copies<N>(t)` waits until at most the newest N
// groups are unfinished: `wait_copies<0>` waits for all, and would undo the overlap. A thread waits
// only for its own part of a copy, so a barrier must follow before anyone reads the tile.
//
// The loop below starts its copies at the right times, and never waits. The checker lets a copy
// land only at the wait that covers it, and reports any use before that.
//
// Task: out(col) is the sum of that column. Add the wait and the barriers. One barrier keeps a
// buffer from being refilled while it is still read.
#include "course.hpp"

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
    for (int row = 0; row < 8; ++row) sum += buffers(k % 2, row, t.local.x);
  }
  out(t.local.x) = sum;
}

void solve(Queue& q, Matrix<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = 32}, in, out);  // `in` has 32 columns
}

int main() { return course::async_copy(solve); }
