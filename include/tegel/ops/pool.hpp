#pragma once

#include "tegel/kernel/combine.hpp"
#include "tegel/ops/elementwise.hpp"
#include "tegel/ops/sliding.hpp"
#include "tegel/tensor/slice.hpp"

namespace TEGEL_NAMESPACE {
namespace ops {

/// What a window gives. Padding counts as zeros, also in an average's divisor; `max` ignores it.
enum class PoolKind { average, sum, max };

struct Pool1d {
  Index size = 1;
  Index stride = 1;
  Padding padding{};
  PoolKind kind = PoolKind::average;

  /// The outputs of a row of `length` inputs.
  Index output_length(Index length) const {
    return detail::SlideRequest{size, stride, 1, padding}.pooled_length("pool1d", length);
  }
};

struct Pool2d {
  detail::PerAxis<Index> size = 1;
  detail::PerAxis<Index> stride = 1;
  detail::PerAxis<Padding> padding = 0;
  PoolKind kind = PoolKind::average;
  detail::PerAxis<Index> dilation = 1;

  /// The outputs of a plane of this shape.
  Coord<2> output_shape(const Coord<2>& plane) const {
    return {
        detail::SlideRequest{size.rows, stride.rows, dilation.rows, padding.rows}.pooled_length("pool2d", plane[0]),
        detail::SlideRequest{size.cols, stride.cols, dilation.cols, padding.cols}.pooled_length("pool2d", plane[1])};
  }
};

}  // namespace ops

namespace detail {

/// What both pooling kernels know. Rows of the input and the output start at `rows.offsets(y)`.
template <class T, class Out, class Op>
struct Pooling {
  using Sum = Computed<T>;
  Batches<2> rows;
  Tensor<const T, Strided<dyn>> in;
  Tensor<Out, Strided<1, dyn>> out;
  ops::Pool1d pool;
  T padding;

  TEGEL_FN Sum finish(Sum total) const {
    return pool.kind == ops::PoolKind::average ? total / static_cast<Sum>(static_cast<int>(pool.size)) : total;
  }
};

/// A thread for each output, reading global memory: for short rows, and for windows that shared memory cannot hold.
struct PoolDirect {
  template <class T, class Out, class Op>
  TEGEL_FN void operator()(Thread t, const Pooling<T, Out, Op>& p) const {
    const Coord<2> at = p.rows.offsets(t.global.y);
    const auto in = moved(p.in, at[0]);
    const Index first = t.global.x * p.pool.stride - p.pool.padding.before;
    const Index end = min(first + p.pool.size, in.size());
    Computed<T> total = p.padding;
    for (Index i = max(first, 0); i < end; ++i) total = Op{}(total, static_cast<Computed<T>>(in(i)));
    moved(p.out, at[1])(0, t.global.x) = static_cast<Out>(p.finish(total));
  }
};

/// A block for each stretch of outputs, whose inputs it reads once into shared memory.
struct PoolStaged {
  static constexpr int threads = 128;
  static constexpr int outputs = 1024;
  /// The staged inputs start at a multiple of this, so that wide copies can bring them.
  static constexpr int boundary = 8;
  using scope_type = Block<threads>;

  static Index inputs(const ops::Pool1d& pool) {
    return round_up((outputs - 1) * pool.stride + pool.size, boundary) + boundary;
  }

  template <class T, class Out, class Op>
  TEGEL_FN void operator()(Block<threads> blk, const Pooling<T, Out, Op>& p, Shared<T, dyn> staged) const {
    const Coord<2> at = p.rows.offsets(blk.index.y);
    const Index first = blk.index.x * outputs * p.pool.stride - p.pool.padding.before;
    const int skipped = static_cast<int>(first & (boundary - 1));
    copy(blk, window(moved(p.in, at[0]), Coord{first - skipped}, staged.shape()), staged, fill(p.padding));
    blk.barrier();
    Fragment<Computed<T>, 1, outputs, threads, Spread<1, 1, 1, 1>> totals;
    const auto combine = [&](auto stride) {
      const auto input = [&](int i, int j) {
        return static_cast<Computed<T>>(staged(j + i * static_cast<int>(stride)));
      };
      for_each(blk, totals, [&](Computed<T>& total, int, int i) { total = input(i, skipped); });
      TEGEL_NO_UNROLL
      for (int j = skipped + 1; j < skipped + static_cast<int>(p.pool.size); ++j) {
        for_each(blk, totals, [&](Computed<T>& total, int, int i) { total = Op{}(total, input(i, j)); });
      }
    };
    // A constant stride lets the CPU's loops vectorise.
    p.pool.stride == 1 ? combine(Const<1>{}) : combine(p.pool.stride);
    if (p.pool.kind == ops::PoolKind::average) {
      for_each(blk, totals, [&](Computed<T>& total, int, int) { total = p.finish(total); });
    }
    copy(blk, totals, tile<1, outputs>(moved(p.out, at[1]), 0, blk.index.x));
  }
};

template <class Op, class T, class Out>
TEGEL_LAUNCHES void launch_pool(Queue& q, const AnyTensor<const T>& in, const AnyTensor<Out>& out,
                                const ops::Pool1d& pool, T padding) {
  const Index length = out.extent(-1);
  Pooling<T, Out, Op> p{{},
                        view(in.data(), Strided<dyn>(in.extent(-1), in.stride(-1))),
                        view(out.data(), Strided<1, dyn>({1, length}, {0, out.stride(-1)})),
                        pool,
                        padding};
  for (int axis = 0; axis + 1 < in.rank(); ++axis) p.rows.add(in.extent(axis), {in.stride(axis), out.stride(axis)});
  const Index inputs = PoolStaged::inputs(pool);
  if (length >= PoolStaged::outputs / 2 && inputs * Index{sizeof(T)} <= 32768) {
    launch(q, Grid{.blocks = {ceil_div(length, PoolStaged::outputs), p.rows.count()}}, PoolStaged{}, p,
           Shared<T, dyn>(inputs));
  } else {
    launch(q, Grid::over(p.rows.count(), length), PoolDirect{}, p);
  }
}

template <class W, class Op>
struct PoolTaps {
  static constexpr bool is_weighted = false;
  W outside;
  W divisor;

  TEGEL_FN W padding() const { return outside; }
  TEGEL_FN static W weight(Index /*k*/, Index /*c*/, Index /*i*/, Index /*j*/) { return 1; }
  TEGEL_FN static W take(W total, W x, W /*weight*/) { return Op{}(total, x); }
  TEGEL_FN W finish(W total) const { return std::is_same_v<Op, plus> ? total / divisor : total; }
};

}  // namespace detail

namespace ops {

/// Pools along the last axis: output i combines the `size` inputs from `i * stride - padding.before`. The other axes of
/// the two tensors are equal, and out's last extent is `pool.output_length(in's)`.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void pool1d(Queue& q, const In& input, const Out& output, const Pool1d& pool) {
  using T = typename In::value_type;
  static_assert(std::is_floating_point_v<detail::Computed<T>>, "pool1d needs floating-point elements");
  const auto in = detail::input_of(q, "pool1d", "the input", input);
  const auto out = detail::output_of(q, "pool1d", "the output", output);
  if (in.rank() == 0) detail::refuse("pool1d: the input has rank 0, but needs at least one axis");
  Dims shape = in.shape();
  shape[in.rank() - 1] = pool.output_length(in.extent(-1));
  if (out.shape() != shape) {
    detail::refuse("pool1d: the output has shape ", out.shape(), ", but needs ", shape, " for an input of ",
                   in.shape());
  }
  detail::demand_apart("pool1d", out, "the input", in);
  if (out.size() == 0) return;
  if (pool.kind == PoolKind::max) {
    detail::launch_pool<maximum>(q, in, out, pool, static_cast<T>(-__builtin_huge_valf()));
  } else {
    detail::launch_pool<plus>(q, in, out, pool, static_cast<T>(0));
  }
}

/// Pools over the last two axes. The other axes of the two tensors are equal, and out's last two are
/// `pool.output_shape(in's)`.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void pool2d(Queue& q, const In& input, const Out& output, const Pool2d& pool) {
  using W = detail::Computed<typename In::value_type>;
  const auto in = detail::input_of(q, "pool2d", "the input", input);
  const auto out = detail::output_of(q, "pool2d", "the output", output);
  if (in.rank() < 2) detail::refuse("pool2d: the input has shape ", in.shape(), ", but needs at least two axes");
  const Coord<2> plane = pool.output_shape({in.extent(-2), in.extent(-1)});
  Dims shape = in.shape();
  shape[in.rank() - 2] = plane[0];
  shape[in.rank() - 1] = plane[1];
  const detail::SlideRequest rows{pool.size.rows, pool.stride.rows, pool.dilation.rows, pool.padding.rows};
  const detail::SlideRequest cols{pool.size.cols, pool.stride.cols, pool.dilation.cols, pool.padding.cols};
  const detail::SlidingAxes axes{2, false};
  if (pool.kind == PoolKind::max) {
    const detail::PoolTaps<W, maximum> taps{static_cast<W>(-__builtin_huge_valf()), 1};
    detail::run_sliding(q, "pool2d", taps, in, out, shape, axes, rows, cols);
  } else {
    const detail::PoolTaps<W, plus> taps{0, static_cast<W>(pool.kind == PoolKind::sum ? 1 : rows.size * cols.size)};
    detail::run_sliding(q, "pool2d", taps, in, out, shape, axes, rows, cols);
  }
}

}  // namespace ops
}  // namespace TEGEL_NAMESPACE
