// The mean of the pixels of a centred square that lie in the image: first along rows, and then along columns.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Blur {
  Matrix<const float> image;
  int reach, axis;

  TEGEL_FN float operator()(Coord<2> at) const {
    const Index middle = axis == 0 ? at[0] : at[1];
    const Index first = max(middle - reach, 0);
    const Index end = min(middle + reach + 1, axis == 0 ? image.extent(0) : image.extent(1));
    float sum = 0;
    for (Index i = first; i < end; ++i) sum += axis == 0 ? image(i, at[1]) : image(at[0], i);
    return sum / static_cast<float>(end - first);
  }
};

extern "C" void solution(const float* in, int size, float* out, size_t h, size_t w) {
  static Queue q;
  const auto between = q.allocate<float>(h, w);
  map(q, between, Blur{view(in, h, w), size / 2, 1}, coordinates<2>());
  map(q, view(out, h, w), Blur{between, size / 2, 0}, coordinates<2>());
}
