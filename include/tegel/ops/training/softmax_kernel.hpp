#pragma once

#include "tegel/ops/training/row_tiles.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr KernelTemplate softmax_gradient{"SoftmaxGradient", 1, 1, "tegel/ops/training/softmax_kernel.hpp"};

template <class T, int Cols>
struct SoftmaxGradient {
  static constexpr KernelId id = softmax_gradient(dtype_of<T>, Cols);
  static constexpr LaunchOptions options{};
  using Tiles = RowTiles<T, Cols>;

  TEGEL_FN void operator()(typename Tiles::Scope blk, const Untyped<2>& out, const Untyped<2>& of_out, bool is_log,
                           const Untyped<2>& of_in) const {
    const Tiles tiles{blk, blk.index.x, out.shape[1]};
    typename Tiles::Part y{}, pull{};
    typename Tiles::Line total{};
    const auto fetch = [&](Index part) {
      y = tiles.template read<T>(out, part), pull = tiles.template read<T>(of_out, part);
    };
    tiles.pass(true, fetch, [&](Index /*part*/) { total += reduce_rows(blk, is_log ? pull : pull * y); });
    tiles.pass(false, fetch, [&](Index part) {
      tiles.template write<T>(is_log ? pull - exp(y) * total : y * (pull - total), of_in, part);
    });
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
