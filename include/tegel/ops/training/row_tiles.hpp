#pragma once

#include "tegel/plan/tile_kit.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

TEGEL_FN constexpr int rows_beside(int cols) { return tegel::max(2048 / cols, 1); }

/// A block's rows of matrices of `Element` whose rows have no gaps, `Cols` columns at a time. Rows of one such part
/// stay in registers from one pass over them to the next, and longer ones come from the cache again.
template <class Element, int Cols>
struct RowTiles {
  using W = Computed<Element>;
  static constexpr int rows = rows_beside(Cols);
  using Scope = Block<rows * Cols / 16>;
  using Part = Fragment<W, rows, Cols, Scope::threads,
                        Spread<tegel::min(rows, Scope::threads / warp_size), 1, 1, (sizeof(Element) < 4 ? 8 : 4)>>;
  using Line = PerRow<W, Part>;

  Scope blk;
  /// Counts tiles down the matrices.
  Index number;
  Index length;

  TEGEL_FN Index parts() const { return ceil_div(length, Cols); }

  template <class T>
  TEGEL_FN auto tile_of(const Untyped<2>& matrix, Index part) const {
    return tile<rows, Cols>(matrix.as<Tensor<T, Layout<Axis<dyn, dyn>, Axis<dyn, 1>>>>(), number, part);
  }

  template <class T>
  TEGEL_FN Part read(const Untyped<2>& matrix, Index part, W outside = 0) const {
    return load<Part>(blk, tile_of<const T>(matrix, part), tegel::fill(outside));
  }

  template <class T>
  TEGEL_FN void write(const Part& values, const Untyped<2>& matrix, Index part) const {
    tegel::copy(blk, values, tile_of<T>(matrix, part));
  }

  /// A value for each column; `absent` if there are none.
  template <class T>
  TEGEL_FN PerCol<W, Part> columns(const void* values, Index part, W absent) const {
    if (values == nullptr) return PerCol<W, Part>{absent};
    return load<PerCol<W, Part>>(blk, tile<Cols>(view(static_cast<const T*>(values), length), part), tegel::fill(0));
  }

  /// Zeros in place of the values past the rows' end.
  TEGEL_FN Part within(const Part& values, Index part) const {
    return select(convert<int>(col_index(blk, values)) < static_cast<int>(tegel::min(length - part * Cols, Cols)),
                  values, 0);
  }

  /// Calls use(part) for each part, after fetch(part) unless the one part is at hand from an earlier pass.
  template <class Fetch, class Use>
  TEGEL_FN void pass(bool is_first, Fetch fetch, Use use) const {
    TEGEL_NO_UNROLL
    for (Index part = 0; part < parts(); ++part) {
      if (is_first || parts() > 1) fetch(part);
      use(part);
    }
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
