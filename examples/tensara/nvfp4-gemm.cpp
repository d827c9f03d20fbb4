// a b^T for matrices of nvfp4, with swizzled scales.
#include <tegel/tegel.hpp>

using namespace tegel;

ops::BlockScaled<ops::BlockFormat::nvfp4> operand(const uint8_t* values, const uint8_t* scales, float global,
                                                  Index rows, Index k) {
  return {view(values, rows, k / 2), view(scales, round_up(rows, 128), round_up(k / 16, 4)), true, global};
}

extern "C" void solution(const uint8_t* a, const uint8_t* a_scales, float a_global, const uint8_t* b,
                         const uint8_t* b_scales, float b_global, f16* c, size_t m, size_t n, size_t k) {
  static Queue q;
  ops::block_scaled_matmul(q, operand(a, a_scales, a_global, m, k), transposed(operand(b, b_scales, b_global, n, k)),
                           view(c, m, n));
}
