// The names of streams stay free for a program's own use, even after `using namespace tegel`.
#include <map>
#include <numeric>

#include "support/data.hpp"

using namespace std;
using namespace tegel;

TEGEL_FN void scan(Thread t, Span<int> cells) { cells(t.global.x) = static_cast<int>(t.global.x); }

TEST(Names, AKernelMayBeNamedLikeAStream) {
  Queue q;
  auto cells = q.allocate<int>(4);
  q.launch<scan>(Grid::over(4), cells);
  scan(q, cells, cells);
  streams::scan(q, cells, cells);
  EXPECT_EQ(q.download(cells), (vector{0, 1, 4, 10}));
}

TEST(Names, TheStandardLibraryKeepsItsOwn) {
  map<int, int> lengths;
  vector<int> values(3);
  iota(values.begin(), values.end(), 7);
  values.push_back(9);
  lengths[0] = static_cast<int>(unique(values.begin(), values.end()) - values.begin());
  EXPECT_EQ(lengths[0], 3);
}
