// Where along one axis the first greatest value lies, for a tensor whose shape is on the host.
#include <span>
#include <tegel/tegel.hpp>

using namespace tegel;

struct Placed {
  float value;
  int place;
};

struct Find {
  const float* in;
  int* out;

  TEGEL_FN void operator()(const streams::Line& line) const {
    const auto placed = [&](Index at, Index i) { return Placed{in[at], static_cast<int>(i)}; };
    const auto better = [](Placed a, Placed b) {
      return a.value > b.value || (a.value == b.value && a.place < b.place) ? a : b;
    };
    line.store(out, line.reduce(placed, better, Placed{-NumericLimits<float>::infinity(), INT32_MAX}).place);
  }
};

extern "C" void solution(const float* in, int dim, int* out, const int* shape, int ndim) {
  static Queue q;
  for_each_line(q, Dims(std::span(shape, ndim)), dim, Find{in, out});
}
