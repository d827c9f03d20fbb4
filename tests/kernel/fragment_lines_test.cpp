#include <algorithm>
#include <numeric>

#include "support/data.hpp"

namespace tegel::test {
namespace {

/// Each element less its row's sum and times its column's greatest; and those two by themselves.
template <class F>
TEGEL_FN void centre(Block<128> blk, Matrix<const int> in, Matrix<float> out, Span<int> row_sums, Span<int> col_peaks,
                     Shared<int, 4, 64> scratch) {
  F values;
  copy(blk, in, values);
  const PerRow<int, F> sums = reduce_rows(blk, values, plus{}, scratch);
  const PerCol<int, F> peaks = reduce_cols(blk, values, maximum{}, scratch);
  copy(blk,
       elementwise([](int x, int sum, int peak) { return 0.5F * static_cast<float>((x - sum) * peak); }, values, sums,
                   peaks),
       out);
  for_each(blk, elementwise([](int sum) { return -sum; }, sums), [&](int value, int row) { row_sums(row) -= value; });
  for_each(blk, peaks, [&](int value, int col) { col_peaks(col) += value; });
}

template <class F>
void expect_lines() {
  Queue q;
  std::vector<int> values(F::rows * F::cols);
  std::vector<int> sums(F::rows);
  std::vector<int> peaks(F::cols, -1000);
  for (Index i = 0; i < std::ssize(values); ++i) {
    values[i] = static_cast<int>(i * i % 101) - 150;
    sums[i / F::cols] += values[i];
    peaks[i % F::cols] = max(peaks[i % F::cols], values[i]);
  }
  std::vector<double> expected;
  for (Index i = 0; i < std::ssize(values); ++i)
    expected.push_back(0.5 * (values[i] - sums[i / F::cols]) * peaks[i % F::cols]);
  const auto out = poisoned<float>(q, F::rows, F::cols);
  const auto row_sums = q.upload(std::vector<int>(F::rows));
  const auto col_peaks = q.upload(std::vector<int>(F::cols));
  launch<centre<F>>(q, Grid{}, q.upload(values, F::rows, F::cols), out, row_sums, col_peaks);
  EXPECT_TRUE(near(q.download(out), expected, 0));
  EXPECT_EQ(q.download(row_sums), sums);
  EXPECT_EQ(q.download(col_peaks), peaks);
}

/// Running totals, less the greatest value.
template <class Values>
TEGEL_FN void total_up(Block<128> blk, Span<int> data) {
  const auto values = load<Values>(blk, data);
  const auto totals = block_scan(blk, values) - block_reduce(blk, values, -1000, maximum{});
  blk.barrier();
  copy(blk, totals, data);
}

template <class Values>
void expect_totals() {
  Queue q;
  std::vector<int> values(Values::extent(0));
  for (Index i = 0; i < std::ssize(values); ++i) values[i] = static_cast<int>(i * i % 101) - 150;
  const auto data = q.upload(values);
  launch<total_up<Values>>(q, Grid{}, data);
  values[0] -= std::ranges::max(values);
  std::partial_sum(values.begin(), values.end(), values.begin());
  EXPECT_EQ(q.download(data), values);
}

TEST(FragmentLines, ValuesOfLinesAreScannedAndReduced) {
  using Ragged = Fragment<int, 5, 19, 128, Spread<2, 4, 1, 2>>;
  expect_totals<PerRow<int, WarpgroupFragment<int, 24>>>();
  expect_totals<PerCol<int, WarpgroupFragment<int, 24>>>();
  expect_totals<PerRow<int, Ragged>>();
  expect_totals<PerCol<int, Ragged>>();
}

TEST(FragmentLines, RowsAndColumnsUnderAnySpread) {
  expect_lines<WarpgroupFragment<int, 24>>();
  expect_lines<Fragment<int, 16, 32, 128, Spread<2, 4, 2, 2>>>();
  expect_lines<Fragment<int, 5, 19, 128, Spread<2, 4, 1, 2>>>();
}

}  // namespace
}  // namespace tegel::test
