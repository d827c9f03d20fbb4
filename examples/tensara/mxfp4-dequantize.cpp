// A matrix of mxfp4 as floats.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const uint8_t* values, const uint8_t* scales, float* out, size_t m, size_t k) {
  static Queue q;
  ops::dequantize(q, ops::BlockScaled<ops::BlockFormat::mxfp4>{view(values, m, k / 2), view(scales, m, k / 32)},
                  view(out, m, k));
}
