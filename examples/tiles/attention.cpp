// Causal attention in one pass over the keys, with no matrix of scores in memory. Tensors are (head, position,
// feature), with up to 128 features. `tegel run attention.cpp -- 4096` also times that length.
#include <cmath>
#include <tegel/check.hpp>

using namespace tegel;

template <class T>
using Heads = Tensor<T, RowMajor<dyn, dyn, dyn>>;
using Queries = Tiled<const bf16, 128, 128, 3, 1>;
using Stream = Tiled<const bf16, 64, 128, 3>;

TEGEL_FN void attention(Block<256> blk, Queries q, Stream k, Stream v, Heads<bf16> out) {
  const Index head = blk.index.y;
  const Index row = blk.grid_size.x - 1 - blk.index.x;  // late queries see most keys, and so start first
  const float scale = 1.44269504F * rsqrt(static_cast<float>(q.extent(2)));  // with log2(e), for exp2
  const float hidden = -NumericLimits<float>::infinity();
  const auto larger = [](float a, float b) { return max(a, b); };
  Fragment<float, 128, 128, 256> sums{};
  PerRow<float, decltype(sums)> top{hidden}, total{};
  for (const auto queries : pipelined(blk, q.at(head, row, 0))) {
    for (const auto [j, keys, values] : pipelined(blk, Range(0, 2 * row + 2), k.col(head, 0), v.col(head, 0))) {
      auto scores = mma(blk, queries, transposed(keys));
      const auto seen = col_index(blk, scores) + (64 * j - 128 * row) <= row_index(blk, scores);
      if (j >= 2 * row) scores = select(seen, scores, hidden);
      const auto peak = max(top, reduce_rows(blk, scores, larger));
      const auto decay = fast_exp2((top - peak) * scale);
      const auto weights = fast_exp2((scores - peak) * scale);
      top = peak;
      total = total * decay + reduce_rows(blk, weights);
      sums *= decay;
      mma(blk, convert<bf16>(weights), values, sums);
    }
  }
  copy(blk, sums * (1 / total), tile<128, 128>(slice(out, head), row, 0));
}

void attend(Queue& queue, Heads<const bf16> q, Heads<const bf16> k, Heads<const bf16> v, Heads<bf16> out) {
  // Two blocks share a multiprocessor, so that one's products run during the other's softmax.
  const Grid grid = Grid::tiles<1, 128>({q.extent(0), q.extent(1)});
  queue.launch<attention, LaunchOptions{.min_blocks = 2}>(grid, q, k, v, out);
}

std::vector<bf16> sample(Index count, std::uint64_t seed) {
  std::vector<bf16> values(count);
  for (Index i = 0; i < count; ++i) values[i] = Philox{seed}.normal(i);
  return values;
}

bool is_right(Queue& queue, Index heads, Index length, Index width) {
  const Index size = heads * length * width;
  const std::vector<bf16> q = sample(size, 1), k = sample(size, 2), v = sample(size, 3);
  std::vector<double> expected(size);
  for (Index i = 0; i < heads * length; ++i) {
    double total = 0;
    for (Index j = i - i % length; j <= i; ++j) {
      double score = 0;
      for (Index f = 0; f < width; ++f)
        score += static_cast<double>(q[i * width + f]) * static_cast<double>(k[j * width + f]);
      const double weight = std::exp(score / std::sqrt(width));
      for (Index f = 0; f < width; ++f) expected[i * width + f] += weight * static_cast<double>(v[j * width + f]);
      total += weight;
    }
    for (Index f = 0; f < width; ++f) expected[i * width + f] /= total;
  }
  const auto upload = [&](const std::vector<bf16>& values) { return queue.upload(values, heads, length, width); };
  const auto queries = upload(q), keys = upload(k), values = upload(v);
  auto out = queue.allocate<bf16>(heads, length, width);
  attend(queue, queries, keys, values, out);
  const Comparison result = compare(queue, out, expected, {.relative = 0x1p-8, .absolute = 0x1p-8});
  print(result);
  return static_cast<bool>(result);
}

void show_speed(Queue& q, Index length) {
  auto x = q.upload(sample(64 * length * 128, 1), 64, length, 128);
  auto out = q.allocate<bf16>(64, length, 128);
  const auto work = [&] { attend(q, x, x, x, out); };
  work();
  print(2e-9 * 64 * 128 * std::pow(length, 2) / q.time(work), "TFLOP/s");
}

int main(int count, char** arguments) {
  Queue q;
  if (count > 1) show_speed(q, std::stol(arguments[1]));
  return is_right(q, 1, 141, 72) && is_right(q, 2, 19, 13) ? 0 : 1;
}
