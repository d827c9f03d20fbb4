// a b^T for matrices of mxfp8, with swizzled scales.
#include <tegel/tegel.hpp>

using namespace tegel;

ops::BlockScaled<ops::BlockFormat::mxfp8> operand(const uint8_t* values, const uint8_t* scales, Index rows, Index k) {
  return {view(values, rows, k), view(scales, round_up(rows, 128), round_up(k / 32, 4)), true};
}

extern "C" void solution(const uint8_t* a, const uint8_t* a_scales, const uint8_t* b, const uint8_t* b_scales, float* c,
                         size_t m, size_t n, size_t k) {
  static Queue q;
  ops::block_scaled_matmul(q, operand(a, a_scales, m, k), transposed(operand(b, b_scales, n, k)), view(c, m, n));
}
