#include <tegel/tegel.hpp>

using namespace tegel;

TEGEL_FN void kernel([[maybe_unused]] Block<384> blk, [[maybe_unused]] Warpgroup wg,
                     [[maybe_unused]] SharedTile<f16, 64, 64> tile_of_halves) {
  [[maybe_unused]] WarpgroupFragment<float, 64> sums{};
#ifdef CASE_unswizzled_operand  // error: mma_async needs a SharedTile
  mma_async(wg, Shared<f16, 64, 64>(), tile_of_halves, sums);
#endif
#ifdef CASE_fp8_across_k  // error: fp8 operands, and a right one of tf32, whose lines run along k
  mma_async(wg, SharedTile<e4m3, 64, 64>(), SharedTile<e4m3, 64, 64>(), sums);
#endif
#ifdef CASE_too_few_roles  // error: 128 threads for each warpgroup of its roles
  by_roles(blk, warpgroups<2>([](Warpgroup) {}));
#endif
#ifdef CASE_too_many_registers  // error: more registers than the block has
  by_roles(blk, solo<40>([](Solo) {}), warpgroups<2, 240>([](Warpgroup) {}));
#endif
#ifdef CASE_block_collective_in_role  // error: need the whole block
  block_reduce(wg, sums, 0.0F);
#endif
#ifdef CASE_columns_across_warps  // error: pass shared memory with a row for each
  reduce_cols(wg, sums);
#endif
}
