// With bounds checks, each failure is given the line of the access. The numbers below are those lines.
#define TEGEL_BOUNDS_CHECKS
#include <tegel/tegel.hpp>

using namespace tegel;

// ptx sm_80 guarded has , 1001
// ptx sm_80 guarded has , 1002
// ptx sm_80 guarded has , 1003
// ptx sm_80 guarded has , 1004
// ptx sm_80 guarded has , 1005
#line 1000
__global__ void guarded(Span<float> span, Matrix<float> matrix, int i) {
  span(i) = 1;
  matrix(i, 2) = 2;
  span(max(i - 2, 0)) = 3;
  slice(matrix, 1)(ceil_div(i, 3)) = 4;
  matrix({i, 3}) = 5;
}
