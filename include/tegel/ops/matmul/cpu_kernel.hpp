#pragma once

#include "tegel/ops/matmul/product.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr KernelTemplate direct_matmul{"DirectMatmul", 2, 3, "tegel/ops/matmul/cpu_kernel.hpp",
                                              /*takes_epilogue=*/true};

/// The rows and columns of the CPU's tiles.
inline constexpr int large_cpu_tile[] = {512, 256};
inline constexpr int small_cpu_tile[] = {96, 64};

/// One `mma` for each tile of c, straight from a and b, which it packs as suits the caches.
template <class T, class Out, int Rows, int Cols, bool Tf32, class Epilogue = NoEpilogue>
struct DirectMatmul {
  static constexpr KernelId id = direct_matmul(dtype_of<T>, dtype_of<Out>, Rows, Cols, Tf32);
  static constexpr LaunchOptions options{0, 0, Target::cpu};
  Epilogue epilogue;

  TEGEL_FN void operator()(Block<warp_size> blk, const Product& p) const {
    using Operand = Tensor<const T, Strided<dyn, dyn>>;
    const Coord<3> at = p.batches.offsets(blk.index.y);
    const Index across = ceil_div(p.b.shape[1], Cols);
    const Index row = blk.index.x / across;
    const Index col = blk.index.x % across;
    const Range rows(row * Rows, min(row * Rows + Rows, p.a.shape[0]));
    const Range cols(col * Cols, min(col * Cols + Cols, p.b.shape[1]));
    Fragment<float, Rows, Cols, warp_size> sums{};
    mma<Tf32 ? Precision::tf32 : Precision::full>(blk, slice(p.a.as<Operand>(at[0]), rows),
                                                  slice(p.b.as<Operand>(at[1]), whole, cols), sums);
    tegel::copy(blk, sums, p.finish<Out>(blk, epilogue, sums, at[2], row, col));
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
