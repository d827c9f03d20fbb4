#include <tegel/tegel.hpp>

using namespace tegel;

TEGEL_FN void kernel([[maybe_unused]] Block<128> blk, [[maybe_unused]] Thread t,
                     [[maybe_unused]] Tiled<const f16, 64, 32> a, [[maybe_unused]] Matrix<const f16> m) {
  [[maybe_unused]] Fragment<float, 64, 64, 128> sums{};
#ifdef CASE_loop_over_a_matrix  // error: declare Tiled<const bf16, 128, 64> a, and pass a.row(i)
  for (const auto x : pipelined(blk, m)) {
  }
#endif
#ifdef CASE_loop_in_a_thread  // error: pipelined needs a whole Block
  for (const auto x : pipelined(t, a.row(0))) {
  }
#endif
#ifdef CASE_row_with_two_indices  // error: row and col take an index for each leading axis
  a.row(0, 1);
#endif
#ifdef CASE_operand_not_transposed  // error: for (n, k) write transposed(b)
  for (const auto x : pipelined(blk, a.row(0))) mma(blk, x, x, sums);
#endif
#ifdef CASE_operand_not_converted  // error: write convert<bf16>(f)
  for (const auto x : pipelined(blk, a.row(0))) mma(blk, sums, x);
#endif
#ifdef CASE_product_of_no_tiles  // error: mma makes a Fragment only from tiles
  mma(blk, m, m);
#endif
#ifdef CASE_load_of_no_tile  // error: load needs a static shape
  load(blk, m);
#endif
#ifdef CASE_load_with_no_edge_rule  // error: give copy fill(value)
  load(blk, tile<8, 8>(m, 0, 0));
#endif
#ifdef CASE_operands_of_two_shapes  // error: these operands differ in their extents
  max(sums, Fragment<float, 64, 32, 128>{});
#endif
#ifdef CASE_scan_of_lines  // error: write block_scan(blk, values)
  scan_rows(blk, reduce_cols(blk, sums));
#endif
#ifdef CASE_counter_of_floats  // error: a counter of Philox is an integer
  Philox{}.uniform(sums);
#endif
}
