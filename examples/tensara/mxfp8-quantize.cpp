// A matrix as mxfp8.
#include <tegel/tegel.hpp>

using namespace tegel;

extern "C" void solution(const float* in, uint8_t* values, uint8_t* scales, size_t m, size_t k) {
  static Queue q;
  ops::quantize(q, view(in, m, k),
                ops::BlockScaled<ops::BlockFormat::mxfp8>{view(values, m, k), view(scales, m, k / 32)});
}
