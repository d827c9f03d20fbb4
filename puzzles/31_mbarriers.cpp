// Puzzle 31. Double buffering with mbarriers
//
// Hopper has a unit, TMA, that loads a whole tile when one thread asks. An `Mbarrier` says when it
// has landed: `arrive_expecting` names the bytes, and `wait_phase(blk, barrier, p)` waits for its
// use number p to end.
//
// With two tiles, one loads while the block works on the other. Step k uses tile k % 2, for the
// k / 2-th time. That leaves two waits in each step, in opposite directions:
//
//   the block waits for TMA to have filled a tile, before it reads;
//   TMA waits for the block to have read a tile, before it fills it again. A barrier will do.
//
// Task: out(c) is the sum of column c. This kernel has neither wait. Add them.
#include "course.hpp"
#include "judges/grids.hpp"

using Rows = Shared<float, 4, 32>;

TEGEL_FN void kernel(Block<32> blk, TmaSource<Rows> in, Span<float> out, Shared<float, 8, 32> tiles,
                     Shared<Mbarrier, 2> landed) {
  const auto start_load = [&](Index k) {
    if (k >= in.tile_count(0)) return;
    arrive_expecting(blk, landed(k % 2), in.tile_bytes);
    load_async(blk, in.tile(k, 0), tile<4, 32>(tiles, k % 2, 0), landed(k % 2));
  };
  init_barrier(blk, landed(0), 1);
  init_barrier(blk, landed(1), 1);
  blk.barrier();
  start_load(0);
  start_load(1);

  Fragment<float, 4, 32, 32> sums{};
  for (Index k = 0; k < in.tile_count(0); ++k) {
    sums += load(blk, tile<4, 32>(tiles, k % 2, 0));
    start_load(k + 2);
  }
  copy(blk, reduce_cols(blk, sums), tile<32>(out, 0));
}

void solve(Queue& q, Matrix<const float> in, Span<float> out) { q.launch<kernel>(Grid{}, in, out); }

int main() { return course::async_copy(solve); }
