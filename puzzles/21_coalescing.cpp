// Puzzle 21. Coalescing: neighbouring threads, neighbouring elements
//
// Global memory is delivered in sectors of 32 bytes. When a warp loads 32 floats that lie side by
// side, four sectors serve all its lanes. When the floats lie far apart, it takes 32 sectors, and
// seven eighths of what arrives is not what was asked for.
//
// This kernel gives each thread eight elements in a row, as one would on a CPU. But what counts is
// not what a thread touches over time. It is what the 32 lanes touch at the same moment. Run the
// puzzle and read the profile: it sets each line's sectors against the ideal.
//
// Task: out(i) = in(i) + 100. Keep the launch, and deal out each block's 256 elements differently.
// Goal: at most 0 wasted sectors.
// Goal: at most 40 global load requests.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out) {
  for (int step = 0; step < 8; ++step) {
    const Index i = t.block.x * 256 + t.local.x * 8 + step;
    if (i < in.size()) out(i) = in(i) + 100;
  }
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = ceil_div(in.size(), 256), .threads = 32}, in, out);
}

int main() { return course::coalescing(solve); }
