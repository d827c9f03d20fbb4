// Puzzle 30. Occupancy: room for more blocks
//
// A load from global memory takes hundreds of cycles. A multiprocessor spends them on other warps,
// if it has any. Occupancy is the share of its places for warps that a kernel fills.
//
// Blocks come whole, and three things limit how many fit. Hopper's multiprocessor holds 2048
// threads, 32 blocks, and 228 KiB of shared memory, of which CUDA keeps 1 KiB for each block. (Its
// 65,536 registers are a fourth limit, which `tegel run --resources` shows.)
//
// `q.occupancy<kernel>` takes what `launch` takes, and says what a block needs.
//
// Task: this kernel reverses each piece of 1024 elements, and is right. But it was given the largest
// tile that anyone might want, and one warp to work on it. Reach an occupancy of 100%.
#include "course.hpp"
#include "judges/grids.hpp"

constexpr int threads = 32;
constexpr int capacity = 16384;

TEGEL_FN void kernel(Thread t, Span<const float> in, Span<float> out, Shared<float, capacity> cells) {
  const Index first = t.block.x * 1024;
  const Index count = min(in.size() - first, 1024);
  for (Index i = t.local.x; i < count; i += threads) cells(i) = in(first + i);
  t.barrier();
  for (Index i = t.local.x; i < count; i += threads) out(first + i) = cells(count - 1 - i);
}

course::BlockNeeds solve(Queue& q, Span<const float> in, Span<float> out) {
  const Grid grid{.blocks = ceil_div(in.size(), 1024), .threads = threads};
  q.launch<kernel>(grid, in, out);
  return {threads, q.occupancy<kernel>(grid, in, out).shared_bytes};
}

int main() { return course::occupancy(solve); }
