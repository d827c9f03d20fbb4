#pragma once

#include "tegel/kernel/mma/mma.hpp"
#include "tegel/ops/attention/softmax.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// Where a query's head finds its keys or values, in a tensor of this shape: heads come in groups, and one batch may
/// serve all.
TEGEL_FN Coord<2> head_in(const Coord<4>& shape, Index batch, Index head, Index heads) {
  const unsigned group = static_cast<unsigned>(heads) / static_cast<unsigned>(shape[1]);
  return Coord<2>(shape[0] > 1 ? batch : 0, static_cast<unsigned>(head) / group);
}

/// A block has this many queries, and of the output's features.
inline constexpr int portable_queries = 64;
inline constexpr int portable_features = 128;

inline constexpr KernelTemplate portable_attention{"PortableAttention", 1, 0,
                                                   "tegel/ops/attention/portable_kernel.hpp"};

/// For every device, type and head size.
template <class T>
struct PortableAttention {
  static constexpr KernelId id = portable_attention(dtype_of<T>);
  static constexpr LaunchOptions options{};
  static constexpr int rows = portable_queries;
  static constexpr int depth = 64;
  static constexpr int width = portable_features;
  static constexpr int step = 128 / sizeof(T);
  template <Index Rows, Index Cols>
  using Tile = SharedTensor<T, Padded<Rows, Cols, 16 / sizeof(T)>>;

  TEGEL_FN void operator()(Block<128> blk, const Untyped<4>& queries, const Untyped<4>& keys, const Untyped<4>& values,
                           const Untyped<4>& results, AttentionRule rule, Tile<rows, depth> q_tile,
                           Tile<step, depth> k_tile, Tile<rows, step> weights, Tile<step, width> v_tile) const {
    const auto query = queries.as<Heads<const T>>();
    const auto key = keys.as<Heads<const T>>();
    const auto value = values.as<Heads<const T>>();
    const auto out = results.as<Heads<T>>();
    const Index heads = out.extent(1);
    const Coord<2> at(blk.index.y / heads, blk.index.y % heads);
    const auto of_head = [&](const Heads<const T>& t) {
      const Coord<2> mine = head_in(t.shape(), at[0], at[1], heads);
      return slice(t, mine[0], mine[1]);
    };
    const auto row =
        static_cast<int>(blk.grid_size.x - 1 - blk.index.x);  // late queries see most keys, and so start first
    const auto length = static_cast<int>(key.extent(2));
    const Index features = ceil_div(query.extent(3), depth);

    RunningSoftmax<WarpgroupFragment<float, step>> softmax;
    WarpgroupFragment<float, width> sums{};
    for (int j = 0, end = rule.key_tiles(row * rows + rows, length, step); j < end; ++j) {
      WarpgroupFragment<float, step> scores{};
      for (Index part = 0; part < features; ++part) {
        if (j == 0 || features > 1)
          copy_async(blk, tile<rows, depth>(of_head(query), row, part), q_tile, tegel::fill(0));
        copy_async(blk, tile<step, depth>(of_head(key), j, part), k_tile, tegel::fill(0));
        commit_copies(blk);
        wait_copies(blk);
        blk.barrier();
        mma(blk, q_tile, transposed(k_tile), scores);
        blk.barrier();
      }
      scores = elementwise([&](float score) { return score * rule.factor; }, scores);
      rule.mask(blk, scores, row * rows, j * step, 0, length);
      sums = elementwise(multiplies{}, sums, softmax.add(blk, scores, 1));
      tegel::copy(blk, scores, weights);
      tegel::copy(blk, tile<step, width>(of_head(value), j, blk.index.z), v_tile, tegel::fill(0));
      blk.barrier();
      mma(blk, weights, v_tile, sums);
    }
    softmax.finish(blk);
    tegel::copy(blk, elementwise(multiplies{}, sums, softmax.reciprocals()),
                tile<rows, width>(slice(out, at[0], at[1]), row, blk.index.z));
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
