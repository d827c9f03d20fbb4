#pragma once

#include "tegel/kernel/combine.hpp"
#include "tegel/kernel/copy/copy.hpp"
#include "tegel/kernel/shared.hpp"
#include "tegel/plan/kit.hpp"
#include "tegel/tensor/tile.hpp"
#include "tegel/tensor/window.hpp"

// Pooling along rows.
namespace TEGEL_NAMESPACE::ops::detail {

/// Rows of the input and the output start at `rows.offsets(y)`.
struct Pooling {
  static constexpr int outputs_a_block = 1024;
  /// Staged inputs start at a multiple of this, so that wide copies can bring them.
  static constexpr int boundary = 8;

  Batches<2> rows;
  Untyped<1> in;
  Untyped<2> out;
  Index size;
  Index stride;
  Index dilation;
  Index before;
  bool averages;

  template <class W>
  TEGEL_FN W finish(W total) const {
    return averages ? total / static_cast<W>(static_cast<int>(size)) : total;
  }
};

template <bool Max>
using PoolOp = std::conditional_t<Max, maximum, plus>;

/// What lies outside the input.
template <class W, bool Max>
TEGEL_FN W pool_padding() {
  return Max ? -NumericLimits<W>::infinity() : 0;
}

inline constexpr KernelTemplate pool_direct{"PoolDirect", 2, 1, "tegel/ops/sliding/row_kernels.hpp"};
inline constexpr KernelTemplate pool_staged{"PoolStaged", 2, 1, "tegel/ops/sliding/row_kernels.hpp"};

/// A thread for each output, reading global memory: for short rows, and for windows that shared memory cannot hold.
/// It takes no dilation.
template <class T, class Out, bool Max>
struct PoolDirect {
  static constexpr KernelId id = pool_direct(dtype_of<T>, dtype_of<Out>, Max);
  static constexpr LaunchOptions options{};

  TEGEL_FN void operator()(Thread t, const Pooling& p) const {
    const Coord<2> at = p.rows.offsets(t.global.y);
    const auto in = p.in.as<Tensor<const T, Strided<dyn>>>(at[0]);
    const Index first = t.global.x * p.stride - p.before;
    const Index end = min(first + p.size, in.size());
    Computed<T> total = pool_padding<Computed<T>, Max>();
    for (Index i = max(first, 0); i < end; ++i) total = PoolOp<Max>{}(total, static_cast<Computed<T>>(in(i)));
    p.out.as<Tensor<Out, Strided<1, dyn>>>(at[1])(0, t.global.x) = static_cast<Out>(p.finish(total));
  }
};

/// A block for each stretch of outputs, whose inputs it reads once into shared memory.
template <class T, class Out, bool Max>
struct PoolStaged {
  static constexpr KernelId id = pool_staged(dtype_of<T>, dtype_of<Out>, Max);
  static constexpr LaunchOptions options{};
  static constexpr int threads = 128;
  static constexpr int outputs = Pooling::outputs_a_block;
  using W = Computed<T>;

  TEGEL_FN void operator()(Block<threads> blk, const Pooling& p, Shared<T, dyn> staged) const {
    const Coord<2> at = p.rows.offsets(blk.index.y);
    const Index first = blk.index.x * outputs * p.stride - p.before;
    const int skipped = static_cast<int>(first & (Pooling::boundary - 1));
    const auto in = p.in.as<Tensor<const T, Strided<dyn>>>(at[0]);
    // e4m3 has no infinity, and every window holds an input.
    const T padding =
        Max && std::is_same_v<T, e4m3> ? NumericLimits<T>::lowest() : static_cast<T>(pool_padding<W, Max>());
    tegel::copy(blk, window(in, Coord{first - skipped}, staged.shape()), staged, tegel::fill(padding));
    blk.barrier();
    Fragment<W, 1, outputs, threads, Spread<1, 1, 1, 1>> totals;
    const auto combine = [&](auto stride) {
      const auto input = [&](int i, int j) { return static_cast<W>(staged(j + i * static_cast<int>(stride))); };
      for_each(blk, totals, [&](W& total, int, int i) { total = input(i, skipped); });
      TEGEL_NO_UNROLL
      for (int tap = 1; tap < static_cast<int>(p.size); ++tap) {
        const int j = skipped + tap * static_cast<int>(p.dilation);
        for_each(blk, totals, [&](W& total, int, int i) { total = PoolOp<Max>{}(total, input(i, j)); });
      }
    };
    // A constant stride lets the CPU's loops vectorise.
    p.stride == 1 ? combine(Const<1>{}) : combine(p.stride);
    if (p.averages) for_each(blk, totals, [&](W& total, int, int) { total = p.finish(total); });
    tegel::copy(blk, totals, tile<1, outputs>(p.out.as<Tensor<Out, Strided<1, dyn>>>(at[1]), 0, blk.index.x));
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
