#pragma once

#include "tegel/ops/sliding/options.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

inline Slide narrowed(const SlideRequest& window) {
  return {static_cast<int>(window.size), static_cast<int>(window.stride), static_cast<int>(window.dilation),
          static_cast<int>(window.padding.before)};
}

/// Which of a tensor's last axes an op has: one or two to slide along, and before them perhaps channels.
struct SlidingAxes {
  int spatial;
  bool has_channels;

  int count() const { return spatial + int{has_channels}; }

  /// Those axes of `t` as channels, rows and columns. At rank 4, a filter's, there are two axes of channels.
  template <int Rank>
  Untyped<Rank> of(const AnyOperand& t) const {
    Untyped<Rank> part{t.data, {}, {}};
    for (int i = Rank - 1, axis = t.rank(); i >= 0; --i) {
      const bool present = i == Rank - 1 || (i == Rank - 2 ? spatial == 2 : has_channels);
      axis -= int{present};
      part.shape[i] = present ? t.extent(axis) : 1;
      part.strides[i] = present ? t.stride(axis) : 0;
    }
    return part;
  }
};

inline void check_sliding(const Plan& plan, const char* op, const AnyOperand& in, const AnyOperand& out) {
  demand_floating(op, "the input", in);
  demand_floating(op, "the output", out);
  plan.check_input(op, "the input", in);
  plan.check_output(op, "the output", out);
}

/// Refuses an output that has not the shape that it needs, or that overlaps the input.
inline void demand_output(const char* op, const AnyOperand& in, const AnyOperand& out, const Dims& shape) {
  if (out.shape() != shape) {
    refuse(op, ": the output has shape ", out.shape(), ", but needs ", shape, " for an input of ", in.shape());
  }
  demand_apart(op, out, "the input", in);
}

/// The work for tensors with elements, whose channels fall into `groups` equal groups.
inline Sliding sliding_work(const AnyOperand& in, const AnyOperand& out, SlidingAxes axes, const SlideRequest& rows,
                            const SlideRequest& cols, Index groups) {
  Sliding work{{}, axes.of<3>(in), axes.of<3>(out), narrowed(rows), narrowed(cols), 0, 0, {}, {}};
  work.inputs = work.in.shape[0] / groups;
  work.outputs = work.out.shape[0] / groups;
  for (int axis = 0; axis < in.rank() - axes.count(); ++axis) {
    work.images.add(in.extent(axis), {in.stride(axis), out.stride(axis)});
  }
  return work;
}

/// Whether enough output channels share each gathered input, and each block has enough work. Short rows make poor
/// strips.
inline bool gains_by_products(const Sliding& work) {
  const Index depth = work.inputs * work.rows.size * work.cols.size;
  return work.outputs >= (work.out.shape[2] < 64 ? 4 : 12) && work.outputs * depth >= 1024;
}

inline void add_sliding(Plan& plan, Dtype in, Dtype out, Dtype filter, TapKind kind, const Sliding& work) {
  const Index planes = work.images.count() * work.out.shape[0];
  const Index rows = work.out.shape[1];
  const Index cols = work.out.shape[2];
  const bool dense =
      work.rows.stride == 1 && work.cols.stride == 1 && work.rows.dilation == 1 && work.cols.dilation == 1;
  if (plan.machine.is_cpu && kind == TapKind::filter && in != Dtype::f64 && gains_by_products(work)) {
    const Grid grid{.blocks = {ceil_div(work.images.count() * rows * cols, ProductTile::places),
                               ceil_div(work.outputs, ProductTile::channels), work.out.shape[0] / work.outputs}};
    plan.launch(slide_products(in, out, filter), grid, work);
  } else if (plan.machine.is_cpu) {
    plan.launch(slide_strips(in, out, filter, kind), Grid{.blocks = {ceil_div(cols, Sliding::strip), rows, planes}},
                work);
  } else if (kind == TapKind::filter && dense && work.cols.size > 1 && cols >= 16) {
    const int height = power_of_two_for(rows, 1, warp_size);
    const int width = power_of_two_for(ceil_div(cols, Sliding::run), warp_size / height, Sliding::threads / height);
    const Index part_rows = tegel::min(work.rows.size, height);
    const Index part_cols =
        tegel::min(round_up(work.cols.size, Sliding::step), (height == 1 ? 2048 : 256) / bytes_of(computed_dtype(in)));
    const Grid grid{.blocks = {ceil_div(cols, width * Sliding::run), ceil_div(rows, height), planes},
                    .threads = {width, height}};
    plan.launch(slide_staged(in, out, filter), grid, work,
                Coord<2>(height + part_rows - 1, width * Sliding::run + part_cols), Coord<2>(part_rows, part_cols));
  } else {
    const Index part = ceil_div(cols, Sliding::parts);
    plan.launch(slide_direct(in, out, filter, kind), Grid::over(planes, rows, part), work, part);
  }
}

/// Returns false where a block would read much that no window holds, or where most of its threads would be idle.
inline bool add_separable_pooling(Plan& plan, const AnyOperand& in, Dtype out, bool is_max, const Sliding& work) {
  constexpr int run = PoolTile::run;
  const Index rows = work.out.shape[1], cols = work.out.shape[2], stride = work.cols.stride;
  const Index reach = Index{work.cols.size - 1} * work.cols.dilation + 1;
  if (work.in.strides[2] != 1 || stride > 2 * Index{work.cols.size} || max(reach, stride) > 128 ||
      rows < PoolTile::rows)
    return false;
  const Index lowest = work.rows.source(rows + Index{PoolTile::threads} * PoolTile::rows, work.rows.size);
  const Index span = rows * abs(work.out.strides[1]) + cols * abs(work.out.strides[2]);
  if (max(max(lowest + work.rows.before, span), max(work.in.shape[2], abs(work.in.strides[1]))) > 1 << 30) return false;
  const int width =
      power_of_two_for(ceil_div(min((cols - 1) * stride + reach + run - 1, max(4 * reach, 256)), run), 8, 128);
  const int height = power_of_two_for(ceil_div(rows, PoolTile::rows), 1, PoolTile::threads / width);
  if (width * height < 64) return false;
  const Index tiles = ceil_div(cols, (width * run - (run - 1) - reach) / stride + 1);
  PoolTile tile{static_cast<int>(ceil_div(cols, tiles)), static_cast<int>(reach),
                reinterpret_cast<std::intptr_t>(work.in.data) % (Index{run} * in.element_bytes) == 0};
  for (int axis = 0; axis + 1 < in.rank(); ++axis)
    tile.is_aligned &= in.extent(axis) == 1 || in.stride(axis) % run == 0;
  const Grid grid{.blocks = {tiles, ceil_div(rows, height * PoolTile::rows), work.images.count()},
                  .threads = {width, height}};
  plan.launch(pool_separable(in.dtype, out, is_max), grid, work, tile);
  return true;
}

/// For tensors with elements, and one or two `spatial` axes.
inline void add_pooling(Plan& plan, const AnyOperand& in, const AnyOperand& out, int spatial, const SlideRequest& rows,
                        const SlideRequest& cols, PoolKind kind) {
  const AnyOperand values = realigned(plan, in);
  Sliding work = sliding_work(values, out, {spatial, false}, rows, cols, 1);
  work.divisor = static_cast<double>(kind == PoolKind::average ? rows.size * cols.size : 1);
  if (!plan.machine.is_cpu && add_separable_pooling(plan, values, out.dtype, kind == PoolKind::max, work)) return;
  add_sliding(plan, in.dtype, out.dtype, in.dtype, kind == PoolKind::max ? TapKind::max : TapKind::sum, work);
}

TEGEL_PLAN void plan_pool1d(Plan& plan, const AnyOperand& in, const AnyOperand& out, const Pool1d& pool) {
  check_sliding(plan, "pool1d", in, out);
  if (in.rank() == 0) refuse("pool1d: the input has rank 0, but needs at least one axis");
  const Index length = pool.output_length(in.extent(-1));
  Dims shape = in.shape();
  shape[in.rank() - 1] = length;
  demand_output("pool1d", in, out, shape);
  if (out.size() == 0) return;
  const SlideRequest window{pool.size, pool.stride, pool.dilation, pool.padding};
  const Index staged =
      round_up((Pooling::outputs_a_block - 1) * pool.stride + window.reach(), Pooling::boundary) + Pooling::boundary;
  const bool is_staged = length >= Pooling::outputs_a_block / 2 && staged <= 32768 / in.element_bytes;
  if (pool.dilation > 1 && !is_staged) return add_pooling(plan, in, out, 1, {}, window, pool.kind);
  Pooling work{{},
               realigned(plan, in).last_axes<1>(),
               {out.data, {1, length}, {0, out.stride(-1)}},
               pool.size,
               pool.stride,
               pool.dilation,
               pool.padding.before,
               pool.kind == PoolKind::average};
  for (int axis = 0; axis + 1 < in.rank(); ++axis) work.rows.add(in.extent(axis), {in.stride(axis), out.stride(axis)});
  const bool is_max = pool.kind == PoolKind::max;
  if (is_staged) {
    const Grid grid{.blocks = {ceil_div(length, Pooling::outputs_a_block), work.rows.count()}};
    plan.launch(pool_staged(in.dtype, out.dtype, is_max), grid, work, Coord<1>(staged));
  } else {
    plan.launch(pool_direct(in.dtype, out.dtype, is_max), Grid::over(work.rows.count(), length), work);
  }
}

TEGEL_PLAN void plan_pool2d(Plan& plan, const AnyOperand& in, const AnyOperand& out, const Pool2d& pool) {
  check_sliding(plan, "pool2d", in, out);
  if (in.rank() < 2) refuse("pool2d: the input has shape ", in.shape(), ", but needs at least two axes");
  const Coord<2> plane = pool.output_shape({in.extent(-2), in.extent(-1)});
  Dims shape = in.shape();
  shape[in.rank() - 2] = plane[0];
  shape[in.rank() - 1] = plane[1];
  demand_output("pool2d", in, out, shape);
  if (out.size() == 0) return;
  const SlideRequest rows{pool.size.rows, pool.stride.rows, pool.dilation.rows, pool.padding.rows};
  const SlideRequest cols{pool.size.cols, pool.stride.cols, pool.dilation.cols, pool.padding.cols};
  add_pooling(plan, in, out, 2, rows, cols, pool.kind);
}

}  // namespace TEGEL_NAMESPACE::ops::detail
