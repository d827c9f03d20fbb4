// Puzzle 1. Map: one thread for each element
//
// A GPU runs one function, the kernel, in thousands of threads at once. All of them get the same
// arguments. They differ only in `t`, which tells each thread who it is: `t.local.x` is 0 in the
// first, 1 in the second, and so on.
//
// So where a CPU has a loop over i, a kernel has only the loop's body, and takes its i from `t`.
// `solve` is host code. It launches the kernel, here with as many threads as there are elements. A
// `Span` is a view of elements on the device, and `in(i)` is element i.
//
// To see what a thread does, let it call `print("thread", t.local.x, "has", in(t.local.x))`.
//
// Task: out(i) = 2 * in(i) + 1.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out) {
  const int i = t.local.x;
  // Your code goes here.
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = in.size()}, in, out);
}

int main() { return course::map(solve); }
