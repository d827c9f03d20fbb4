#include "support/data.hpp"

namespace tegel::test {
namespace {

/// Every kind of operand on either side. The tensors end one short of the fragment.
template <class F>
TEGEL_FN void epilogue(Block<128> blk, Matrix<const int> in, Span<const short> by_row, Span<const int> by_col,
                       Matrix<int> out, Span<float> col_sums, Shared<int, 4, 64> scratch) {
  F values;
  PerRow<int, F> rows;
  PerCol<int, F> cols;
  copy(blk, tile<F::rows, F::cols>(in, 0, 0), values, fill(0));
  copy(blk, tile<F::rows>(by_row, 0), rows, fill(1));
  copy(blk, tile<F::cols>(by_col, 0), cols, fill(5));
  copy(blk, reduce_cols(blk, values, plus{}, scratch) - cols, tile<F::cols>(col_sums, 0));
  F result = 1000 - values * 3;
  result += cols * 2;
  result /= rows;
  result -= rows - values;
  copy(blk, result, tile<F::rows, F::cols>(out, 0, 0));
}

template <class F>
void expect_epilogue() {
  Queue q;
  const Coord<2> shape{F::rows - 1, F::cols - 1};
  const auto values = counting<int>(shape[0] * shape[1], -40);
  std::vector<int> expected;
  std::vector<double> sums(shape[1]);
  for (int i = 0; i < shape[0]; ++i) {
    for (int j = 0; j < shape[1]; ++j) {
      const int x = values[i * shape[1] + j];
      expected.push_back((1000 - x * 3 + (j + 7) * 2) / (i + 2) - (i + 2 - x));
      sums[j] += x - (i == 0 ? j + 7 : 0);
    }
  }
  const auto out = q.allocate<int>(shape);
  const auto col_sums = poisoned<float>(q, shape[1]);
  launch<epilogue<F>>(q, Grid{}, q.upload(values, shape), q.upload(counting<short>(shape[0], 2)),
                      q.upload(counting<int>(shape[1], 7)), out, col_sums);
  EXPECT_EQ(q.download(out), expected);
  EXPECT_TRUE(near(q.download(col_sums), sums, 0));
}

TEST(FragmentArithmetic, TakesFragmentsRowsColumnsAndScalars) {
  expect_epilogue<Fragment<int, 32, 64, 128>>();
  expect_epilogue<Fragment<int, 5, 37, 128>>();
}

TEGEL_FN void halve(Block<32> blk, Matrix<f16> cells) {
  Fragment<f16, 1, 2, 32> values;
  copy(blk, cells, values);
  static_assert(std::is_same_v<decltype(values * 0.5), decltype(values)>);
  copy(blk, values * 0.5, cells);
}

TEST(FragmentArithmetic, AScalarTakesTheElementsType) {
  Queue q;
  const auto cells = q.upload(std::vector<f16>{3, -5}, 1, 2);
  q.launch<halve>(Grid{}, cells);
  EXPECT_TRUE(near(q.download(cells), {1.5, -2.5}, 0));
}

}  // namespace
}  // namespace tegel::test
