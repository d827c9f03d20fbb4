#pragma once

#include "tegel/kernel/copy/copy.hpp"
#include "tegel/kernel/mma/mma.hpp"
#include "tegel/ops/matmul/epilogue.hpp"
#include "tegel/tensor/tile.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// c = epilogue(a b), where batch number y starts at `batches.offsets(y)` in a, b and c.
struct Product {
  Batches<3> batches;
  Untyped<2> a;
  Untyped<2> b;
  Untyped<2> c;
  /// The rows of a and the columns of b that may be read, with any padding.
  Coord<2> reach;

  /// Applies the epilogue to the sums of one tile of c, and stores them. The first `skip` rows and columns of the sums
  /// lie before the tile.
  template <class Out, int Threads, class Epilogue, class Sums>
  TEGEL_FN void store(const Block<Threads>& blk, const Epilogue& epilogue, Sums& sums, Index c_offset, Index tile_row,
                      Index tile_col, const Coord<2>& skip = {}) const {
    const auto target =
        tile<Sums::rows, Sums::cols>(c.as<Tensor<Out, Strided<dyn, dyn>>>(c_offset), tile_row, tile_col);
    finish_tile(blk, epilogue, sums, target, blk.index.y, tile_row, tile_col, skip);
    if (skip == Coord<2>{}) return tegel::copy(blk, sums, target);
    for_each(blk, sums, [&](float sum, int i, int j) {
      target.store({i - skip[0], j - skip[1]}, element_as<Out>(sum));
    });
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
