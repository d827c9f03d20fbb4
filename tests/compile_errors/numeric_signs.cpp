// also under nvcc
// There CUDA's own overloads take some of these pairs, and the error is an ambiguity that names the function.
#include "tegel/numeric/numeric.hpp"

using namespace tegel;

TEGEL_FN void use(int& i, Index& n) {
  i = max(i - 2, 0);
  n = min(n, i);
#ifdef CASE_int_and_unsigned  // error: max
  i = max(i - 2, 0U);
#endif
#ifdef CASE_size_and_index  // error: min
  n = min(sizeof(i), n);
#endif
#ifdef CASE_index_and_unsigned  // error: do not mix signed with unsigned
  n = max(n - 2, 0U);
#endif
}
