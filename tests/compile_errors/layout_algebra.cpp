// also under nvcc
#include "tegel/layout/algebra.hpp"
#include "tegel/layout/packed.hpp"

using namespace tegel;

template <Index Extent, Index Stride>
using Line = Layout<Axis<Extent, Stride>>;
using Gapped = Layout<Axis<4, 1>, Axis<3, 10>>;

void algebra() {
  static_cast<void>(compose(Gapped(), Line<2, 3>()));
#ifdef CASE_uneven  // error: crosses the end of the outer mode Second unevenly
  compose(Gapped(), Line<4, 3>());
#endif
#ifdef CASE_uneven_beside_run_time_values  // error: crosses the end of the outer mode Second unevenly
  compose(Gapped(), Layout<Axis<6, 1>, Axis<dyn, dyn>>());
#endif
#ifdef CASE_carry  // error: together run past the end of the outer mode Third
  compose(Layout<Axis<6, 1>, Axis<2, 7>>(), Layout<Axis<3, 2>, Axis<2, 3>>());
#endif
#ifdef CASE_no_complement  // error: nothing fills the gaps exactly once
  complement(Layout<Axis<2, 1>, Axis<2, 3>>(), 12);
#endif
#ifdef CASE_partial_block  // error: which does not divide the extent of Second
  tile_to_shape(RowMajor<8, 8>(), Const<16>(), Const<12>());
#endif
#ifdef CASE_swizzled_inverse  // error: a swizzled layout has no complement or inverse
  right_inverse(Swizzled<Swizzle<1, 0, 1>, RowMajor<4>>());
#endif
}
