#pragma once

#include "tegel/ops/elementwise/activation.hpp"
#include "tegel/plan/tile_kit.hpp"

// The sum of a matrix's rows, which the gradients of weights and biases are.
namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr int band_cols = 128;
TEGEL_FN constexpr int band_rows(Activation kind) { return kind == Activation::none ? 64 : 32; }

inline constexpr KernelTemplate sum_bands{"SumBands", 1, 1, "tegel/ops/training/sum_kernels.hpp"};

/// Row y of `totals` gets the sum of every so many bands of rows. Under an activation, the terms are first multiplied
/// by its slope at `in`, and go to `out`. The matrices have rows with no gaps, of which the last are likeliest to be
/// cached.
template <class T, int Kind>
struct SumBands {
  static constexpr KernelId id = sum_bands(dtype_of<T>, Kind);
  static constexpr Activation kind{Kind};
  static constexpr LaunchOptions options{.min_blocks = 3};
  static constexpr int rows = band_rows(kind), cols = band_cols;
  using W = Computed<T>;

  TEGEL_FN void operator()(Block<256> blk, const Untyped<2>& terms, const Untyped<2>& in, const Untyped<2>& out,
                           const Untyped<2>& totals) const {
    using Part = Fragment<W, rows, cols, 256, Spread<8, 2, 1, 8>>;
    Part sums{};
    for (Index i = ceil_div(terms.shape[0], rows) - 1 - blk.index.y; i >= 0; i -= blk.grid_size.y) {
      const auto band = [&](const Untyped<2>& matrix) {
        return tile<rows, cols>(matrix.as<Tensor<T, Layout<Axis<dyn, dyn>, Axis<dyn, 1>>>>(), i, blk.index.x);
      };
      auto part = load<Part>(blk, band(terms), tegel::fill(0));
      if constexpr (kind != Activation::none) {
        part *= elementwise([](W x) { return activation_slope<kind>(x); }, load<Part>(blk, band(in), tegel::fill(0)));
        tegel::copy(blk, part, band(out));
      }
      sums += part;
    }
    tegel::copy(blk, reduce_cols(blk, sums), tile<cols>(slice(totals.as<Matrix<W>>(), blk.index.y), blk.index.x));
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
