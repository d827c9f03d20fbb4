#pragma once

#include "tegel/ops/training/row_tiles.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr KernelTemplate softmax_gradient{"SoftmaxGradient", 1, 1, "tegel/ops/training/softmax_kernel.hpp"};

template <class T, int Cols>
struct SoftmaxGradient {
  static constexpr KernelId id = softmax_gradient(dtype_of<T>, Cols);
  static constexpr LaunchOptions options{};
  using Tiles = RowTiles<T, Cols>;

  TEGEL_FN void operator()(typename Tiles::Scope blk, const Untyped<2>& out, const Untyped<2>& grad_out,
                           bool logarithmic, const Untyped<2>& grad_in) const {
    const Tiles tiles{blk, blk.index.x, out.shape[1]};
    typename Tiles::Part y{}, grad{};
    typename Tiles::Line total{};
    const auto fetch = [&](Index part) {
      y = tiles.template read<T>(out, part), grad = tiles.template read<T>(grad_out, part);
    };
    tiles.pass(true, fetch, [&](Index /*part*/) { total += reduce_rows(blk, logarithmic ? grad : grad * y); });
    tiles.pass(false, fetch, [&](Index part) {
      tiles.template write<T>(logarithmic ? grad - exp(y) * total : y * (grad - total), grad_in, part);
    });
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
