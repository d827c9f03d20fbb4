// The length of an image's gradient, with a black border, scaled so that the greatest is 255.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Slope {
  Matrix<const float> image;

  TEGEL_FN float operator()(Coord<2> at) const {
    const Index i = at[0], j = at[1];
    if (i == 0 || j == 0 || i + 1 == image.extent(0) || j + 1 == image.extent(1)) return 0;
    return length(Vec<float, 2>(image(i, j + 1) - image(i, j - 1), image(i + 1, j) - image(i - 1, j)));
  }
};

struct Brighten {
  TEGEL_FN float operator()(float x, float peak) const { return peak > 0 ? x / peak * 255 : 0; }
};

extern "C" void solution(const float* in, float* out, size_t h, size_t w) {
  static Queue q;
  static const auto peak = q.allocate<float>(1);
  const auto edges = view(out, h, w);
  map(q, edges, Slope{view(in, h, w)}, coordinates<2>());
  reduce(q, edges, peak, maximum{});
  map(q, edges, Brighten{}, edges, peak);
}
