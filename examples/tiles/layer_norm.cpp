// Layer norm of each row, which a block holds in its registers. `tegel run layer_norm.cpp -- 8192` also times that
// length.
#include <cmath>
#include <tegel/check.hpp>

using namespace tegel;

template <Index Capacity>
TEGEL_FN void layer_norm(Block<256> blk, Matrix<const bf16> in, Span<const bf16> weight, Span<const bf16> bias,
                         Matrix<bf16> out) {
  const auto x = load<float>(blk, tile<1, Capacity>(in, blk.index.x, 0), fill(0));
  prefetch(blk, tile<1, Capacity>(in, blk.index.x + 512, 0));  // registers hold too few rows to keep the memory busy
  const float share = 1 / static_cast<float>(in.extent(1));
  const auto centred = select(col_index(blk, x) < in.extent(1), x - reduce_rows(blk, x) * share, 0);
  const auto y = centred * rsqrt(reduce_rows(blk, centred * centred) * share + 1e-5F);
  const auto each = [&](auto v) { return load<PerCol<float, decltype(x)>>(blk, tile<Capacity>(v, 0), fill(0)); };
  copy(blk, y * each(weight) + each(bias), tile<1, Capacity>(out, blk.index.x, 0));
}

void normalize_rows(Queue& q, Matrix<const bf16> in, Span<const bf16> weight, Span<const bf16> bias, Matrix<bf16> out) {
  const Grid grid{.blocks = in.extent(0)};
  if (in.extent(1) <= 1024) return q.launch<layer_norm<1024>>(grid, in, weight, bias, out);
  if (in.extent(1) <= 8192)
    return q.launch<layer_norm<8192>, LaunchOptions{.min_blocks = 3}>(grid, in, weight, bias, out);
  ops::layer_norm(q, in, weight, bias, out);  // it spreads a longer row over several blocks
}

std::vector<bf16> sample(Index count, std::uint64_t seed) {
  std::vector<bf16> values(count);
  for (Index i = 0; i < count; ++i) values[i] = 1 + Philox{seed}.normal(i);
  return values;
}

bool is_right(Queue& q, Index rows, Index cols) {
  const std::vector<bf16> x = sample(rows * cols, 1), w = sample(cols, 2), b = sample(cols, 3);
  std::vector<double> expected(x.begin(), x.end()), means(rows), variances(rows);
  const auto length = static_cast<double>(cols);
  for (Index i = 0; i < rows * cols; ++i) means[i / cols] += expected[i] / length;
  for (Index i = 0; i < rows * cols; ++i) variances[i / cols] += std::pow(expected[i] -= means[i / cols], 2) / length;
  for (Index i = 0; i < rows * cols; ++i)
    expected[i] = expected[i] / std::sqrt(variances[i / cols] + 1e-5) * double{w[i % cols]} + double{b[i % cols]};
  const auto in = q.upload(x, rows, cols);
  const auto weight = q.upload(w), bias = q.upload(b);
  auto out = q.allocate<bf16>(rows, cols);
  normalize_rows(q, in, weight, bias, out);
  const Comparison result = compare(q, out, expected, {.relative = 0x1p-8, .absolute = 1e-5});
  print(result);
  return static_cast<bool>(result);
}

void show_speed(Queue& q, Index cols) {
  const auto in = q.upload(sample(16384 * cols, 1), 16384, cols);
  auto out = q.allocate<bf16>(16384, cols);
  const auto work = [&] { normalize_rows(q, in, slice(in, 0), slice(in, 1), out); };
  work();
  print(4e-6 * static_cast<double>(in.size()) / q.time(work), "GB/s");
}

int main(int count, char** arguments) {
  Queue q;
  if (count > 1) show_speed(q, std::stol(arguments[1]));
  return is_right(q, 3, 1001) && is_right(q, 2, 5000) && is_right(q, 1, 8192) ? 0 : 1;
}
