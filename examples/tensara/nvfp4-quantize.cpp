// A matrix of halves as nvfp4, with swizzled scales.
#include <tegel/tegel.hpp>

using namespace tegel;

ops::BlockScaled<ops::BlockFormat::nvfp4> operand(const uint8_t* values, const uint8_t* scales, float global,
                                                  Index rows, Index k) {
  return {view(values, rows, k / 2), view(scales, round_up(rows, 128), round_up(k / 16, 4)), true, global};
}

extern "C" void solution(const f16* in, float global, uint8_t* values, uint8_t* scales, size_t m, size_t k) {
  static Queue q;
  ops::quantize(q, view(in, m, k), operand(values, scales, global, m, k));
}
