// A solution to puzzle 34.
#include "../course.hpp"
#include "../judges/models.hpp"

using Stream = Tiled<const float, 16, 8>;

TEGEL_FN void kernel(Block<32> blk, Matrix<const float> q, Stream k, Stream v, Matrix<float> out) {
  const auto queries = load(blk, tile<16, 8>(q, blk.index.x, 0), fill(0));
  Fragment<float, 16, 8, 32> sums{};
  PerRow<float, decltype(sums)> top{-1e30F}, total{};
  for (const auto [j, keys, values] : pipelined(blk, Range(0, k.tile_count(0)), k.col(0), v.col(0))) {
    auto scores = mma(blk, queries, transposed(keys));
    scores = select(col_index(blk, scores) + 16 * j < k.extent(0), scores, -1e30F);
    const auto peak = max(top, reduce_rows(blk, scores, maximum{}));
    const auto terms = exp(scores - peak);
    total = total * exp(top - peak) + reduce_rows(blk, terms);
    sums *= exp(top - peak);
    mma(blk, terms, values, sums);
    top = peak;
  }
  copy(blk, sums / total, tile<16, 8>(out, blk.index.x, 0));
}

void solve(Queue& queue, Matrix<const float> q, Matrix<const float> k, Matrix<const float> v, Matrix<float> out) {
  queue.launch<kernel>(Grid{.blocks = ceil_div(q.extent(0), 16)}, q, k, v, out);
}

int main() { return course::attention(solve); }
