// Bellman and Ford, until a round changes nothing. Edges have positive weights, and a distance of -1 is no path.
#include <tegel/tegel.hpp>

using namespace tegel;

constexpr float far = NumericLimits<float>::infinity();

struct Start {
  int source;
  TEGEL_FN float operator()(Coord<1> at) const { return at[0] == source ? 0 : far; }
};

struct Relax {
  const float* weights;
  Span<const float> known;
  float* out;

  TEGEL_FN void operator()(const streams::Line& line) const {
    const auto through = [&](Index at, Index from) { return weights[at] > 0 ? known(from) + weights[at] : far; };
    line.store(out, line.reduce(through, minimum{}, known(line.number)));
  }
};

struct Differ {
  TEGEL_FN int operator()(float a, float b) const { return a != b ? 1 : 0; }
};

struct Finish {
  TEGEL_FN float operator()(float distance) const { return distance == far ? -1 : distance; }
};

extern "C" void solution(const float* weights, int source, float* out, size_t n) {
  static Queue q;
  const auto known = q.allocate<float>(n);
  const auto changes = q.allocate<int>(1);
  map(q, known, Start{source}, coordinates<1>());
  for (;;) {
    for_each_line(q, Dims(n, n), 0, Relax{weights, known, out});
    reduce(q, mapped(Differ{}, known, view(out, n)), changes);
    if (q.download(changes)[0] == 0) return map(q, view(out, n), Finish{}, known);
    ops::copy(q, view(out, n), known);
  }
}
