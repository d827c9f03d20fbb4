// The sum of a centred window at each place, as a difference of running sums.
#include <tegel/tegel.hpp>

using namespace tegel;

struct Difference {
  Span<const double> totals;
  Index window;

  TEGEL_FN float operator()(Coord<1> at) const {
    const Index first = at[0] - window / 2;
    const Index end = min(first + window, totals.size());
    return static_cast<float>(totals.load(Coord<1>(end - 1), fill(0)) - totals.load(Coord<1>(first - 1), fill(0)));
  }
};

extern "C" void solution(const float* in, size_t window, float* out, size_t n) {
  static Queue q;
  const auto totals = q.allocate<double>(n);
  scan(q, view(in, n), totals);
  map(q, view(out, n + 1 - window % 2), Difference{totals, Index(window)}, coordinates<1>());
}
