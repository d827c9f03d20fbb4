// Puzzle 12. Convolution: windows that cross blocks
//
// With several blocks, the windows of a block's last threads reach into the next block's elements.
// It cannot see that block's shared memory, and a barrier does not wait for other blocks.
//
// So each block fetches those elements too. This rim is called the halo. With up to 8 taps, a
// block's 32 outputs need up to 39 inputs: every thread loads one, and a few load a second. The
// taps are wanted by all threads, so they belong in shared memory as well.
//
// `in.load(i, fill(0))` is in(i), or 0 past the end.
//
// Task: out(i) is the sum over j of in(i + j) * taps(j), with zeros past the end of `in`.
// Goal: at most 20 global load requests.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<const float> taps, Span<float> out, Shared<float, 39> cells,
                     Shared<float, 8> weights) {
  const int mine = t.local.x;
  const Index i = t.global.x;
  // Your code goes here.
}

void solve(Queue& q, Span<const float> in, Span<const float> taps, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = ceil_div(in.size(), 32), .threads = 32}, in, taps, out);
}

int main() { return course::convolution(solve); }
