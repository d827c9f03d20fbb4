// The luma of an image whose colours lie side by side.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Luma {
  TEGEL_FN float operator()(float red, float green, float blue) const {
    return 0.299F * red + 0.587F * green + 0.114F * blue;
  }
};

extern "C" void solution(const float* in, float* out, size_t height, size_t width, size_t channels) {
  static Queue q;
  const auto pixels = view(in, height * width, channels);
  map(q, view(out, height * width), Luma{}, slice(pixels, whole, 0), slice(pixels, whole, 1), slice(pixels, whole, 2));
}
