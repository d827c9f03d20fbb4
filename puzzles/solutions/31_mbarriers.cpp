// A solution to puzzle 31.
#include "../course.hpp"
#include "../judges/grids.hpp"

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
    wait_phase(blk, landed(k % 2), k / 2);
    sums += load(blk, tile<4, 32>(tiles, k % 2, 0));
    blk.barrier();
    start_load(k + 2);
  }
  copy(blk, reduce_cols(blk, sums), tile<32>(out, 0));
}

void solve(Queue& q, Matrix<const float> in, Span<float> out) { q.launch<kernel>(Grid{}, in, out); }

int main() { return course::async_copy(solve); }
