// Floyd and Warshall. A weight of 0 is no edge, and a distance of -1 no path.
#include <tegel/tegel.hpp>

using namespace tegel;

constexpr float far = NumericLimits<float>::infinity();

struct Start {
  TEGEL_FN float operator()(float weight, Coord<2> at) const {
    return at[0] == at[1] ? 0 : (weight == 0 ? far : weight);
  }
};

/// Row and column `via` never get shorter, and so are only read. A thread has up to 8 rows, so that its loads overlap.
TEGEL_FN void relax(Thread t, Matrix<float> distances, Index via) {
  const Index top = 8 * t.global.y, col = t.global.x;
  Vec<float, 8> direct, detour;
  unroll<8>([&](auto i) {
    const Index row = min(top + i, distances.extent(0) - 1);
    direct[i] = distances(row, col), detour[i] = distances(row, via) + distances(via, col);
  });
  unroll<8>([&](auto i) {
    if (detour[i] < direct[i] && top + i < distances.extent(0)) distances(top + i, col) = detour[i];
  });
}

struct Finish {
  TEGEL_FN float operator()(float distance) const { return distance == far ? -1 : distance; }
};

extern "C" void solution(const float* weights, float* out, size_t n) {
  static Queue q;
  const auto distances = view(out, n, n);
  map(q, distances, Start{}, view(weights, n, n), coordinates<2>());
  for (Index via = 0; via < distances.extent(0); ++via) q.launch<relax>(Grid::over((n + 7) / 8, n), distances, via);
  map(q, distances, Finish{}, distances);
}
