#pragma once

#include "tegel/kernel/copy/copy.hpp"
#include "tegel/kernel/mma/mma.hpp"
#include "tegel/ops/matmul/results.hpp"
#include "tegel/tensor/tile.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// c = epilogue(a b), where batch number y starts at `batches.offsets(y)` in a, b and c. Split number z has `depth`
/// values of k.
struct Product {
  Batches<3> batches;
  Untyped<2> a;
  Untyped<2> b;
  Index depth;
  Results results;

  /// Applies the epilogue to the sums of one tile of c, and returns that tile.
  template <class Out, int Threads, class Epilogue, class Sums>
  TEGEL_FN auto finish(const Block<Threads>& blk, const Epilogue& epilogue, Sums& sums, Index c_offset, Index tile_row,
                       Index tile_col) const {
    const Untyped<3>& all = results.c;
    const Untyped<2> c{all.data, {all.shape[1], all.shape[2]}, {all.strides[1], all.strides[2]}};
    const Coord<2> corner{tile_row * Sums::rows, tile_col * Sums::cols};
    results.numbering.finish(blk, epilogue, sums, blk.index.y, corner, c.shape);
    return tile<Sums::rows, Sums::cols>(c.as<Tensor<Out, Strided<dyn, dyn>>>(c_offset), tile_row, tile_col);
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
