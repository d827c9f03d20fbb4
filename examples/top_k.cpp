// The K largest values of each row, in order, with their columns. A warp takes a row: each lane keeps its own best K in
// registers, and then the warp picks the best of those K times. A row has at least K values, and no NaN.
#include <algorithm>
#include <tegel/check.hpp>

using namespace tegel;

struct Entry {
  float value;
  int column;
};

/// Of equal values, the first one wins.
TEGEL_FN bool beats(Entry a, Entry b) { return a.value > b.value || (a.value == b.value && a.column < b.column); }

template <int K>
TEGEL_FN void top_k(Thread t, Matrix<const float> in, Matrix<float> values, Matrix<int> columns) {
  const Index row = t.global.y;
  if (row >= in.extent(0)) return;  // whole warps leave
  const Entry none{-NumericLimits<float>::infinity(), NumericLimits<int>::max()};
  Registers<Entry, K> best;  // every index is a constant, which keeps it in registers
  assign(best, none);
  for (int j = t.lane(); j < in.extent(1); j += warp_size) {
    Entry entry{in(row, j), j};
    if (!beats(entry, best(K - 1))) continue;
    unroll<K>([&](auto k) {
      if (beats(entry, best(k))) swap(entry, best(k));
    });
  }
  for (int place = 0; place < K; ++place) {
    const Entry top = warp_reduce(t, best(0), [](Entry a, Entry b) { return beats(a, b) ? a : b; });
    if (top.column != best(0).column) continue;
    values(row, place) = top.value;
    columns(row, place) = top.column;
    unroll<K - 1>([&](auto k) { best(k) = best(k + 1); });
    best(K - 1) = none;
  }
}

int main() {
  constexpr int k = 5;
  const int rows = 13;
  const int cols = 1001;
  std::vector<float> in(rows * cols);
  for (int i = 0; i < rows * cols; ++i) in[i] = i * i % 499 - 600;  // with ties
  for (int j = 0; j < 2 * k; ++j) in[7 + j * warp_size] = j;        // one lane meets all of a row's best

  Queue q;
  auto values = q.allocate<float>(rows, k);
  auto columns = q.allocate<int>(rows, k);
  const Grid grid{.blocks = {1, ceil_div(rows, 4)}, .threads = {warp_size, 4}};
  q.launch<top_k<k>>(grid, q.upload(in, rows, cols), values, columns);

  std::vector<float> expected_values(rows * k);
  std::vector<int> expected_columns(rows * k);
  for (int i = 0; i < rows; ++i) {
    std::vector<std::pair<float, int>> order(cols);
    for (int j = 0; j < cols; ++j) order[j] = {-in[i * cols + j], j};
    std::sort(order.begin(), order.end());
    for (int place = 0; place < k; ++place) {
      expected_values[i * k + place] = -order[place].first;
      expected_columns[i * k + place] = order[place].second;
    }
  }
  for (const Comparison& result : {compare(q, values, expected_values), compare(q, columns, expected_columns)}) {
    print(result);
    if (!result) return 1;
  }
}
