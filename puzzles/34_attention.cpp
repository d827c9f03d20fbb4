// Puzzle 34. Attention, with no matrix of scores
//
// Attention is softmax(q k^T) v. The scores q k^T are as many as queries times keys, and far too
// many to store. But softmax can take a row a tile at a time, if it keeps three things: `top`, the
// greatest score so far; `total`, the sum of exp(score - top); and `sums`, the values weighed by
// those same terms.
//
// When a tile brings a greater score, all earlier terms were too large, by one factor. So both
// totals shrink by exp(old top - new top) before the tile's own terms are added.
//
// The last tile of keys may cross the edge. Its missing keys are zeros and so get a score of 0, which
// is not nothing: hide them with `select` and `col_index(blk, scores)`.
//
// Task: complete the step. Some scores are so large that exp of them overflows.
#include "course.hpp"
#include "judges/models.hpp"

using Stream = Tiled<const float, 16, 8>;

TEGEL_FN void kernel(Block<32> blk, Matrix<const float> q, Stream k, Stream v, Matrix<float> out) {
  const auto queries = load(blk, tile<16, 8>(q, blk.index.x, 0), fill(0));
  Fragment<float, 16, 8, 32> sums{};
  PerRow<float, decltype(sums)> top{-1e30F}, total{};
  for (const auto [j, keys, values] : pipelined(blk, Range(0, k.tile_count(0)), k.col(0), v.col(0))) {
    auto scores = mma(blk, queries, transposed(keys));
    // Your code goes here.
  }
  copy(blk, sums / total, tile<16, 8>(out, blk.index.x, 0));
}

void solve(Queue& queue, Matrix<const float> q, Matrix<const float> k, Matrix<const float> v, Matrix<float> out) {
  queue.launch<kernel>(Grid{.blocks = ceil_div(q.extent(0), 16)}, q, k, v, out);
}

int main() { return course::attention(solve); }
