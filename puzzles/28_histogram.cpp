// Puzzle 28. Atomics: many threads, one counter
//
// `count += 1` is a load, an addition and a store. Two threads can both load 7 and both store 8, and
// one vote is lost. `atomic_add(count, 1)` does all three at once, in global or in shared memory.
//
// Atomics on one address take turns, and a turn in global memory is slow. So a histogram is made in
// two steps: each block counts into its own bins in shared memory, and then adds each bin to the
// result, once.
//
// Task: out(d) is how many elements equal the digit d. This kernel is right, and crowds all threads
// onto ten addresses. Count in `bins` first. They start out undefined.
// Goal: at most 8 global atomic requests.
#include "course.hpp"
#include "judges/grids.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out, Shared<int, 10> bins) {
  if (t.global.x < in.size()) atomic_add(out(static_cast<int>(in(t.global.x))), 1);
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.upload(std::vector<float>(10), out);
  q.launch<kernel>(Grid{.blocks = ceil_div(in.size(), 256), .threads = 256}, in, out);
}

int main() { return course::digit_counts(solve); }
