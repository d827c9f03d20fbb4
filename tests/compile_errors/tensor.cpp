#include "tegel/tegel.hpp"

using namespace tegel;

TEGEL_FN void kernel([[maybe_unused]] Block<64> blk, [[maybe_unused]] Matrix<const float> in,
                     [[maybe_unused]] Matrix<float> out, [[maybe_unused]] Shared<float, 16, 16> staged) {
#ifdef CASE_one_index_into_a_matrix  // error: a tensor takes one index for each axis
  out(3) = 1;
#endif
#ifdef CASE_float_index  // error: a tensor's index must be an integer
  out(1.5, 0) = 1;
#endif
#ifdef CASE_assignment_through_a_const_tile  // error: assign
  tile<4, 4>(in, 0, 0)(0, 0) = 1;
#endif
#ifdef CASE_store_through_a_const_tile  // error: cannot write to a tensor of const elements
  tile<4, 4>(in, 0, 0).store({0, 0}, 1);
#endif
#ifdef CASE_copy_into_a_const_tile  // error: cannot write to a tensor of const elements
  copy(blk, staged, tile<16, 16>(in, 0, 0));
#endif
#ifdef CASE_copy_past_an_edge_without_a_rule  // error: the source may end at an edge
  copy(blk, tile<16, 16>(in, 0, 0), staged);
#endif
#ifdef CASE_copy_of_another_shape  // error: copy needs a source and a target of one shape
  copy(blk, tile<32, 16>(in, 0, 0), staged, fill(0));
#endif
#ifdef CASE_callback_of_a_shape  // error: for_each over a shape calls f(i, j, ...)
  for_each(blk, staged.shape(), [](Coord<2>) {});
#endif
#ifdef CASE_callback_of_a_tensor  // error: for_each over a tensor calls f(element, i, j, ...)
  for_each(blk, staged, [](float&) {});
#endif
#ifdef CASE_callback_of_a_fragment  // error: for_each over a Fragment calls f(element, row, col)
  Fragment<float, 16, 16, 64> sums{};
  for_each(blk, sums, [](float&) {});
#endif
#ifdef CASE_fragments_of_two_types  // error: arithmetic on fragments needs one element type
  Fragment<float, 16, 16, 64>{} + Fragment<int, 16, 16, 64>{};
#endif
#ifdef CASE_tile_of_another_rank  // error: tile takes one size and one index for each axis
  tile<16>(in, 0);
#endif
#ifdef CASE_vectorize_a_column  // error: vectorize needs stride 1 along the last axis
  vectorize<4>(slice(staged, whole, 0));
#endif
#ifdef CASE_mma_of_other_shapes  // error: mma needs shapes (m, k) and (k, n)
  Fragment<float, 32, 16, 64> sums{};
  mma(blk, staged, staged, sums);
#endif
#ifdef CASE_fragment_of_another_block  // error: a Fragment needs a Block of as many threads
  Fragment<float, 16, 16, 128> sums{};
  mma(blk, staged, staged, sums);
#endif
#ifdef CASE_assignment_to_a_view  // error: = on a view writes no elements
  slice(out, 0) = slice(out, 1);
#endif
#ifdef CASE_copy_into_registers  // error: Registers are one thread's
  Registers<float, 16, 16> mine;
  copy(blk, staged, mine);
#endif
#ifdef CASE_edge_of_a_fragment  // error: a Fragment has no edge
  Fragment<float, 16, 8, 64> sums{};
  copy(blk, sums, staged, fill(0));
#endif
#ifdef CASE_sum_of_bools  // error: a sum of bools is a bool
  block_reduce(blk, in, false);
#endif
#ifdef CASE_print_a_struct  // error: print takes numbers, text
  struct Point {
    int x;
  };
  print(Point{});
#endif
}
