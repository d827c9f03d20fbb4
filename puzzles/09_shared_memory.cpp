// Puzzle 9. Shared memory: threads hand each other values
//
// Tensors lie in global memory, which is large and slow. Each block also has a little shared
// memory, which is fast, and which only its own threads see. A kernel asks for it with a `Shared`
// parameter. It starts out undefined.
//
// The pattern is always the same: each thread stores a piece, all call `t.barrier()`, and then each
// may read any piece. The barrier holds a thread until the whole block has arrived. Every thread
// must reach it, so guard the accesses and not the barrier.
//
// From here on, most puzzles have goals that the profiler judges. A request is one warp of 32
// threads passing one load or store, and a goal counts those of all cases together. This puzzle has
// two cases of one warp each, so its goal allows each thread a single load from `in`.
//
// Task: out(i) = in(i) - in(n - 1 - i), for n up to 32.
// Goal: at most 2 global load requests.
#include "course.hpp"

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out, Shared<float, 32> cells) {
  const int i = t.local.x;
  const Index n = in.size();
  // Your code goes here.
}

void solve(Queue& q, Span<const float> in, Span<float> out) {
  q.launch<kernel>(Grid{.blocks = 1, .threads = 32}, in, out);
}

int main() { return course::shared_memory(solve); }
