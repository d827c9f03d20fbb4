// Floyd and Warshall. A weight of 0 is no edge, and a distance of -1 no path.
#include <tegel/tegel.hpp>

using namespace tegel;

constexpr float far = NumericLimits<float>::infinity();

struct Start {
  TEGEL_FN float operator()(float weight, Coord<2> at) const {
    return at[0] == at[1] ? 0 : (weight == 0 ? far : weight);
  }
};

/// Row and column `via` never get shorter, and so are only read.
TEGEL_FN void relax(Thread t, Matrix<float> distances, Index via) {
  const float detour = distances(t.global.y, via) + distances(via, t.global.x);
  if (detour < distances(t.global.y, t.global.x)) distances(t.global.y, t.global.x) = detour;
}

struct Finish {
  TEGEL_FN float operator()(float distance) const { return distance == far ? -1 : distance; }
};

extern "C" void solution(const float* weights, float* out, size_t n) {
  static Queue q;
  const auto distances = view(out, n, n);
  map(q, distances, Start{}, view(weights, n, n), coordinates<2>());
  for (Index via = 0; via < distances.extent(0); ++via) q.launch<relax>(Grid::over(n, n), distances, via);
  map(q, distances, Finish{}, distances);
}
