// How many pixels have each whole value. Those outside count at the ends.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Bin {
  int bins;
  TEGEL_FN int operator()(float x) const { return clamp(convert_sat<int>(x), 0, bins - 1); }
};

extern "C" void solution(const float* image, int bins, float* counts, size_t height, size_t width) {
  static Queue q;
  histogram(q, mapped(Bin{bins}, view(image, height, width)), view(counts, bins), 0, bins);
}
