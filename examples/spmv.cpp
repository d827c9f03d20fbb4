// A sparse matrix times a vector. Eight lanes share each row, so that rows of some dozen entries keep a warp busy.
#include <tegel/check.hpp>

using namespace tegel;

/// Compressed sparse rows: row i has the entries from starts(i) up to starts(i + 1).
struct Csr {
  Span<const int> starts;
  Span<const int> columns;
  Span<const float> values;
};

constexpr int row_lanes = 8;

TEGEL_FN void spmv(Thread t, Csr a, Span<const float> x, Span<float> y) {
  const Index row = t.global.x / row_lanes;
  const int lane = t.lane() % row_lanes;
  // The whole warp must reach the sum, so clamping gives the lanes past the last row an empty one.
  const int end = a.starts.load(row + 1, clamped);
  float sum = 0;
  for (int k = a.starts.load(row, clamped) + lane; k < end; k += row_lanes) sum += a.values(k) * x(a.columns(k));
  sum = warp_reduce<row_lanes>(t, sum);
  if (lane == 0) y.store(row, sum);
}

int main() {
  const int rows = 203;
  const int cols = 157;
  std::vector<float> x(cols);
  for (int j = 0; j < cols; ++j) x[j] = (j * 37 % 101 - 50) * 0.02F;
  std::vector<int> starts{0};
  std::vector<int> columns;
  std::vector<float> values;
  std::vector<double> expected(rows);
  for (int i = 0; i < rows; ++i) {
    for (int k = 0; k < i * 29 % 71; ++k) {
      columns.push_back((i + k * 53) % cols);
      values.push_back(((i * 3 + k * 17) % 41 - 20) * 0.05F);
      expected[i] += static_cast<double>(values.back()) * x[columns.back()];
    }
    starts.push_back(static_cast<int>(values.size()));
  }

  Queue q;
  const auto a_starts = q.upload(starts);
  const auto a_columns = q.upload(columns);
  const auto a_values = q.upload(values);
  auto y = q.allocate<float>(rows);
  q.launch<spmv>(Grid::tiles<128 / row_lanes>(rows, 128), Csr{a_starts, a_columns, a_values}, q.upload(x), y);

  const Comparison result = compare(q, y, expected, {.absolute = 1e-5});
  print(result);
  return result ? 0 : 1;
}
