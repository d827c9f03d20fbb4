#include <tegel/tegel.hpp>

using namespace tegel;

TEGEL_FN void arithmetic(Shared<float, 16, 16> shared, Tensor<f16, RowMajor<16, 16>> halves, Index i, Index j) {
#include "arithmetic_on_small_tensors.inc"
}
