#include "tegel/tegel.hpp"

using namespace tegel;

using Nested = Layout<Layout<Axis<2, 4>, Axis<2, 16>>, Axis<4, 1>>;

void views([[maybe_unused]] Queue& q, Tensor<float, Nested> nested, Tensor<float, RowMajor<2, 3>> small) {
  small += slice(nested, 1, Range(Const<0>(), Const<3>()));
#ifdef CASE_stride_of_nested  // error: the layout is nested; flatten the tensor first
  nested.stride(0);
#endif
#ifdef CASE_range_of_nested  // error: a nested mode takes an index or whole, but no Range
  slice(nested, Range(1, 3));
#endif
#ifdef CASE_vectorize_nested  // error: the mode is nested; flatten the tensor first
  vectorize<4>(nested);
#endif
#ifdef CASE_op_on_nested  // error: the layout is nested; flatten the tensor first
  ops::fill(q, nested, 0);
#endif
#ifdef CASE_nested_as_matrix  // error: a tensor converts only to a layout that is nested like its own
  Matrix<float> matrix(nested);
#endif
#ifdef CASE_divide_past_the_end  // error: tile takes tensors that tiles do not fill
  zipped_divide(small, by_mode<2, 2>());
#endif
#ifdef CASE_repeated_axis  // error: permute needs each axis exactly once
  permute<0, 0>(small);
#endif
#ifdef CASE_other_shape  // error: needs extents that are equal, or 1
  small + nested;
#endif
#ifdef CASE_run_time_shape  // error: needs a static shape
  assign(Matrix<float>(), 0);
#endif
#ifdef CASE_repeated_thread  // error: names no thread twice
  distribute<Layout<Axis<2, 1>, Axis<2, 0>>>(nested, 0);
#endif
}
