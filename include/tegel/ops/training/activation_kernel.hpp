#pragma once

#include "tegel/ops/elementwise/activation.hpp"
#include "tegel/ops/training/row_tiles.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr int activation_cols = 2048;

inline constexpr KernelTemplate activate_row{"ActivateRow", 1, 1, "tegel/ops/training/activation_kernel.hpp"};

/// For matrices of one row, whose parts x counts. With `grad_out` it gives the gradient.
template <class T, int Kind>
struct ActivateRow {
  static constexpr KernelId id = activate_row(dtype_of<T>, Kind);
  static constexpr LaunchOptions options{};
  using W = Computed<T>;
  using Tiles = RowTiles<T, activation_cols>;

  TEGEL_FN void operator()(typename Tiles::Scope blk, const Untyped<2>& in, const Untyped<2>& grad_out,
                           const Untyped<2>& out) const {
    const Tiles tiles{blk, 0, in.shape[1]};
    const Index part = blk.grid_size.x - 1 - blk.index.x;  // the end is likeliest to be cached
    auto x = tiles.template read<T>(in, part);
    if (grad_out.data == nullptr) {
      x = elementwise([](W value) { return activated<Activation{Kind}>(value); }, x);
    } else {
      x = tiles.template read<T>(grad_out, part) *
          elementwise([](W value) { return activation_slope<Activation{Kind}>(value); }, x);
    }
    tiles.template write<T>(x, out, part);
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
