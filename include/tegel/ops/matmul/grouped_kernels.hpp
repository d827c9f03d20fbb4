#pragma once

#include "tegel/ops/segments/segments.hpp"

// Products in which each group of a's rows has a matrix of its own.
namespace TEGEL_NAMESPACE::ops::detail {

/// The rows of a block's tile of c; its columns are `Cols`.
TEGEL_FN constexpr int grouped_rows(int cols) { return cols > 64 ? 128 : 64; }

template <class T, int Cols>
struct GroupedTiles {
  static constexpr int rows = grouped_rows(Cols);
  static constexpr int depth = 128 / sizeof(T);
  using Scope = Block<2 * rows>;
  using Sums = Fragment<float, rows, Cols, 2 * rows>;
  using Results = Tensor<T, Strided<dyn, dyn>>;
};

inline constexpr KernelTemplate grouped_product{"GroupedProduct", 1, 2, "tegel/ops/matmul/grouped_kernels.hpp"};

/// y counts the tiles of all groups. b is (group, k, n), or if `ByColumns` (group, n, k). The rows after the last group
/// are a segment too, and get zeros.
template <class T, int Cols, bool ByColumns>
struct GroupedProduct {
  static constexpr KernelId id = grouped_product(dtype_of<T>, Cols, ByColumns);
  static constexpr LaunchOptions options{.min_blocks = Cols > 64 ? 1 : 2};
  using Tiles = GroupedTiles<T, Cols>;
  static constexpr int depth = Tiles::depth;

  TEGEL_FN void operator()(typename Tiles::Scope blk, const Segments& groups, Tiled<const T, Tiles::rows, depth> a,
                           Tiled<const T, ByColumns ? Cols : depth, ByColumns ? depth : Cols, 3> b,
                           const Untyped<2>& c) const {
    const Coord<2> at = groups.locate(blk.index.y);
    const Segment mine = groups[at[0]];
    if (at[1] * Tiles::rows >= mine.count) return;
    const Index steps = at[0] < b.extent(0) ? a.tile_count(1) : 0;
    const auto left = a.sequence(steps, [&](Index k) {
      return TileRows<2>{{mine.first + at[1] * Tiles::rows, k}, Tiles::rows};
    });
    const auto right = b.sequence(
        steps, [&](Index k) { return ByColumns ? Coord<3>(at[0], blk.index.x, k) : Coord<3>(at[0], k, blk.index.x); });
    typename Tiles::Sums sums{};
    for (const auto [x, y] : pipelined(blk, left, right)) {
      if constexpr (ByColumns) {
        mma(blk, x, transposed(y), sums);
      } else {
        mma(blk, x, y, sums);
      }
    }
    const Untyped<2> own{c.data, {mine.count, c.shape[1]}, c.strides};
    tegel::copy(
        blk, sums,
        tile<Tiles::rows, Cols>(own.as<typename Tiles::Results>(mine.first * c.strides[0]), at[1], blk.index.x));
  }
};

inline constexpr KernelTemplate grouped_gradient{"GroupedGradient", 1, 1, "tegel/ops/matmul/grouped_kernels.hpp"};

/// grad_b(g) = a^T grad_c, over the rows of group g, which z counts.
template <class T, int Cols>
struct GroupedGradient {
  static constexpr KernelId id = grouped_gradient(dtype_of<T>, Cols);
  static constexpr LaunchOptions options{.min_blocks = Cols > 64 ? 1 : 2};
  using Tiles = GroupedTiles<T, Cols>;
  static constexpr int depth = Tiles::depth;

  TEGEL_FN void operator()(typename Tiles::Scope blk, const Segments& groups, Tiled<const T, depth, Tiles::rows> a,
                           Tiled<const T, depth, Cols> grad_c, const Untyped<3>& grad_b) const {
    const Segment mine = groups[blk.index.z];
    const auto down = [&](const auto& input, Index col) {
      return input.sequence(ceil_div(mine.count, depth), [=](Index k) {
        return TileRows<2>{{mine.first + k * depth, col}, mine.count - k * depth};
      });
    };
    typename Tiles::Sums sums{};
    for (const auto [x, y] : pipelined(blk, down(a, blk.index.y), down(grad_c, blk.index.x)))
      mma(blk, transposed(x), y, sums);
    const auto all = grad_b.as<Tensor<T, Strided<dyn, dyn, dyn>>>();
    tegel::copy(blk, sums, tile<Tiles::rows, Cols>(slice(all, blk.index.z), blk.index.y, blk.index.x));
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
