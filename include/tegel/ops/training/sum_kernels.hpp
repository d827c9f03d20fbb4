#pragma once

#include "tegel/plan/tile_kit.hpp"

// The sum of a matrix's rows, which the gradients of weights and biases are.
namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr KernelTemplate sum_bands{"SumBands", 1, 0, "tegel/ops/training/sum_kernels.hpp"};

/// Row y of `sums` gets those of band y, of so many `steps`. The matrix has rows with no gaps.
template <class T>
struct SumBands {
  static constexpr KernelId id = sum_bands(dtype_of<T>);
  static constexpr LaunchOptions options{.min_blocks = 3};
  static constexpr int rows = 64, cols = 128;
  using W = Computed<T>;

  TEGEL_FN void operator()(Block<256> blk, const Untyped<2>& matrix, Index steps, const Untyped<2>& sums) const {
    const auto terms = matrix.as<Tensor<const T, Layout<Axis<dyn, dyn>, Axis<dyn, 1>>>>();
    using Part = Fragment<W, rows, cols, 256, Spread<8, 2, 1, 8>>;
    Part part{};
    for (Index i = blk.index.y * steps; i < (blk.index.y + 1) * steps && i * rows < terms.extent(0); ++i)
      part += load<Part>(blk, tile<rows, cols>(terms, i, blk.index.x), tegel::fill(0));
    tegel::copy(blk, reduce_cols(blk, part), tile<cols>(slice(sums.as<Matrix<W>>(), blk.index.y), blk.index.x));
  }
};

inline constexpr KernelTemplate sum_rows{"SumRows", 2, 0, "tegel/ops/training/sum_kernels.hpp"};

/// For two matrices at once, which y counts.
template <class W, class Out>
struct SumRows {
  static constexpr KernelId id = sum_rows(dtype_of<W>, dtype_of<Out>);
  static constexpr LaunchOptions options{};
  static constexpr int rows = 256, cols = 16;

  TEGEL_FN void operator()(Block<256> blk, const Array<Untyped<2>, 2>& all, const Array<void*, 2>& out) const {
    const auto terms = all[blk.index.y].as<Matrix<const W>>();
    Fragment<W, rows, cols, 256> sums{};
    for (Index i = 0; i * rows < terms.extent(0); ++i)
      sums += load(blk, tile<rows, cols>(terms, i, blk.index.x), tegel::fill(0));
    tegel::copy(blk, reduce_cols(blk, sums),
                tile<cols>(view(static_cast<Out*>(out[blk.index.y]), terms.extent(1)), blk.index.x));
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
