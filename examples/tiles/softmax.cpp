// The softmax of each row, which a block holds in its registers. `tegel run softmax.cpp -- 8192` also times that
// length.
#include <cmath>
#include <tegel/check.hpp>

using namespace tegel;

template <Index Capacity>
TEGEL_FN void softmax(Block<256> blk, Matrix<const bf16> in, Matrix<bf16> out) {
  const auto x = load<float>(blk, tile<1, Capacity>(in, blk.index.x, 0), fill(-NumericLimits<float>::infinity()));
  const auto terms = fast_exp(x - reduce_rows(blk, x, maximum{}));
  copy(blk, terms * (1 / reduce_rows(blk, terms)), tile<1, Capacity>(out, blk.index.x, 0));
}

void normalize_rows(Queue& q, Matrix<const bf16> in, Matrix<bf16> out) {
  const Grid grid{.blocks = in.extent(0)};
  if (in.extent(1) <= 1024) return q.launch<softmax<1024>>(grid, in, out);
  if (in.extent(1) <= 8192) return q.launch<softmax<8192>>(grid, in, out);
  ops::softmax(q, in, out);  // it spreads a longer row over several blocks
}

std::vector<bf16> sample(Index count) {
  std::vector<bf16> values(count);
  for (Index i = 0; i < count; ++i) values[i] = 3 * Philox{}.normal(i);
  return values;
}

bool is_right(Queue& q, Index rows, Index cols) {
  const std::vector<bf16> x = sample(rows * cols);
  std::vector<double> expected(x.size()), totals(rows);
  for (Index i = 0; i < rows * cols; ++i) totals[i / cols] += expected[i] = std::exp(static_cast<double>(x[i]));
  for (Index i = 0; i < rows * cols; ++i) expected[i] /= totals[i / cols];
  const auto in = q.upload(x, rows, cols);
  auto out = q.allocate<bf16>(rows, cols);
  normalize_rows(q, in, out);
  const Comparison result = compare(q, out, expected, {.relative = 0x1.1p-8});
  print(result);
  return static_cast<bool>(result);
}

void show_speed(Queue& q, Index cols) {
  const auto in = q.upload(sample(16384 * cols), 16384, cols);
  auto out = q.allocate<bf16>(16384, cols);
  const auto work = [&] { normalize_rows(q, in, out); };
  work();
  print(4e-6 * static_cast<double>(in.size()) / q.time(work), "GB/s");
}

int main(int count, char** arguments) {
  Queue q;
  if (count > 1) show_speed(q, std::stol(arguments[1]));
  return is_right(q, 3, 1001) && is_right(q, 2, 5000) && is_right(q, 1, 8192) ? 0 : 1;
}
