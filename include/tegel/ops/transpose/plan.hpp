#pragma once

#include "tegel/ops/transpose/lean_plan.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// Copies planes whose rows are axis 0, and whose columns are axis `across`.
inline void add_planes(Plan& plan, const AnyOperand& in, const AnyOperand& out, const CopyAxes& axes, int across) {
  const Coord<2> shape{axes.extents[0], axes.extents[across]};
  Planes planes{{},
                {in.data, shape, {axes.strides[0][0], axes.strides[across][0]}},
                {out.data, shape, {axes.strides[0][1], axes.strides[across][1]}}};
  for (int axis = axes.count - 1; axis > 0; --axis) {
    if (axis != across) planes.starts.add(axes.extents[axis], axes.strides[axis]);
  }
  const auto tiles = [&](Index rows, Index cols) {
    return Grid{.blocks = {ceil_div(shape[0], rows), ceil_div(shape[1], cols), planes.starts.count()}};
  };
  if (plan.machine.is_cpu) {
    const bool streams =
        out.size() * out.element_bytes >= StreamingStores::least_bytes && planes.out.strides[0] == 1 && shape[0] >= 128;
    constexpr Index panel = 128;
    const Coord<2> size = streams ? Coord<2>{512 / out.element_bytes, 8 * panel} : Coord<2>{64, 256};
    Index offsets = out.address();
    for (int axis = 1; axis < axes.count; ++axis) offsets |= axes.strides[axis][1] * out.element_bytes;
    const Index line = 64 / out.element_bytes;
    const bool overlaps =
        streams && offsets % 64 != 0 && 64 % out.element_bytes == 0 && offsets % out.element_bytes == 0;
    // The buffer's lines are a cache line longer than a tile's, and so fall into different sets.
    plan.launch(transpose_direct(in.dtype, out.dtype), tiles(size[0], size[1]), planes, size, overlaps ? line : 0,
                Coord<2>{streams ? 2 * panel : 0, size[0] + line});
  } else {
    const int side = Planes::side_for(in.element_bytes);
    plan.launch(transpose_staged(in.dtype, out.dtype), Grid{tiles(side, side).blocks, Planes::threads}, planes);
  }
}

/// Copies by tiles, and returns true, where the fastest axes of the two tensors differ, and fill so many `sixteenths`
/// of the tiles.
inline bool add_folded_planes(Plan& plan, const AnyOperand& in, const AnyOperand& out, CopyAxes axes, int sixteenths) {
  const int cols = FoldedPlanes::cols_for(in.element_bytes);
  FoldedPlanes work{in.data, out.data, 0, 0, {}, {}, {}};
  const Coord<2> extents = axes.share([&](int side, int axis, Index extent) {
    const bool grows = extent < 4 * cols && capped_product(extent, axes.extents[axis]) < 1 << 30;
    if (grows) axes.take(axis, side == 0 ? work.across : work.down);
    return grows;
  });
  const Index planes = out.size() / extents[0] / extents[1];
  if (extents[0] < cols / 4 || extents[1] < FoldedPlanes::rows / 4 || planes >= 1 << 30 ||
      extents[0] * extents[1] < round_up(extents[0], cols) / 16 * round_up(extents[1], FoldedPlanes::rows) * sixteenths)
    return false;
  for (int axis = 0; axis < axes.count; ++axis) {
    if ((axes.taken >> axis & 1) == 0) axes.take(axis, work.planes);
  }
  work.height = static_cast<int>(extents[1]);
  work.width = static_cast<int>(extents[0]);
  plan.launch(
      transpose_folded(in.dtype, out.dtype),
      Grid{{ceil_div(extents[1], FoldedPlanes::rows), ceil_div(extents[0], cols), planes}, FoldedPlanes::threads},
      work);
  return true;
}

/// A warp writes neighbours, and the next warps read what lies beside their inputs. One axis is cut into the steps that
/// a thread takes. Returns false if there are too many elements.
inline bool add_gathering(Plan& plan, const AnyOperand& in, const AnyOperand& out, CopyAxes axes) {
  int run = run_length(in.element_bytes, out.element_bytes);
  while (run > 1 && (axes.extents[0] % run != 0 || !axes.has_runs(in, out, run, 1, 1)))
    run = plan.machine.compiles_on_demand && out.dtype != Dtype::other ? run / 2 : 1;
  axes.extents[0] /= run;
  axes.strides[0] = {axes.strides[0][0] * run, axes.strides[0][1] * run};
  if (out.size() / run >= 1 << 30) return false;

  const Index span = max(256 / (run * out.element_bytes), warp_size);
  Gathering work{in.data, out.data, 1, 1, 1, 1, {}, {}, {}};
  AxisWalk& walk = work.walk;
  int cut = -1;
  for (int axis = 0; axis < axes.count && work.size < span; ++axis) {
    const Index step = ceil_div(span, work.size);
    if (axes.extents[axis] >= 4 * step) {
      cut = axis;
      work.length = static_cast<int>(std::exchange(axes.extents[axis], step));
      work.step = static_cast<int>(step);
      work.weights[walk.count] = 1;
    }
    work.size *= axes.take(axis, walk);
  }
  if (cut < 0) {
    for (int axis = walk.count; axis < axes.count; ++axis)
      cut = cut < 0 || min(axes.extents[axis], 32) > min(axes.extents[cut], 32) ? axis : cut;
    if (cut >= 0) work.length = static_cast<int>(axes.extents[cut]), axes.taken |= 1U << cut;
  }
  const Index steps = ceil_div(work.length, work.step);
  // Few elements get more threads.
  const Index most = clamp(out.size() / run / (Index{plan.machine.compute_units} * 1024), 1, Gathering::most(run));
  const Index groups = ceil_div(steps, most);
  work.count = static_cast<int>(ceil_div(steps, groups));
  const Coord<2> along = cut < 0 ? Coord<2>{} : axes.strides[cut];
  work.apart = {along[0] * work.step, along[1] * work.step};
  const auto add_groups = [&] {
    work.weights[walk.count] = work.step * work.count;
    walk.axes[walk.count++] = {Divisor(groups), {work.apart[0] * work.count, work.apart[1] * work.count}};
    work.size *= groups;
    cut = -1;
  };
  for (int axis = 0; (axis = axes.fastest(0, axes.taken)) >= 0; work.size *= axes.take(axis, walk)) {
    if (cut >= 0 && abs(work.apart[0]) * work.count <= abs(axes.strides[axis][0])) add_groups();
  }
  if (cut >= 0) add_groups();
  plan.launch(gather_units(in.dtype, out.dtype, run), Grid{ceil_div(work.size, Gathering::threads), Gathering::threads},
              work);
  return true;
}

/// A tensor of a copy, with each line along its fastest axis as one integer.
inline AnyOperand with_wide_elements(const AnyOperand& t, const CopyAxes& axes, int side) {
  Dims shape, strides;
  for (int axis = axes.count - 1; axis > 0; --axis)
    shape.push_back(axes.extents[axis]), strides.push_back(axes.strides[axis][side] / axes.extents[0]);
  const Index bytes = axes.extents[0] * t.element_bytes;
  return {AnyLayout(shape, strides), t.data, bytes == 2 ? Dtype::i16 : (bytes == 4 ? Dtype::i32 : Dtype::i64)};
}

/// `add_copy` for tensors that may be fastest along different axes.
inline void add_permuted_copy(Plan& plan, const AnyOperand& in, const AnyOperand& out) {
  const CopyAxes axes(in, out);
  if (axes.count < 2 || in.element_bytes > most_tiled_bytes) return add_copy(plan, in, out);
  const int across = axes.fastest(0, 0);
  const Index shorter = across == 0 ? 0 : min(axes.extents[0], axes.extents[across]);
  if (plan.machine.is_cpu) return shorter >= 8 ? add_planes(plan, in, out, axes, across) : add_copy(plan, in, out);
  if (const Index bytes = axes.extents[0] * in.element_bytes;
      plan.machine.compiles_on_demand && in.dtype == out.dtype && in.dtype != Dtype::other && 8 % bytes == 0 &&
      axes.has_runs(in, out, axes.extents[0], 1, 1))
    return add_permuted_copy(plan, with_wide_elements(in, axes, 0), with_wide_elements(out, axes, 1));
  const int run = run_length(in.element_bytes, out.element_bytes);
  const bool has_planes = shorter >= 48 && (axes.extents[0] | axes.extents[across]) % run == 0 &&
                          axes.has_runs(in, out, run, 1U << across, 1);
  const bool shares_runs = axes.extents[0] % run == 0 && axes.has_runs(in, out, run, 1, 1);
  if (add_lean_copy(plan, in, out, axes, has_planes || shares_runs)) return;
  if (has_planes) return add_planes(plan, in, out, axes, across);
  // Single elements start sooner, and parts of sectors cost nothing while the L2 cache holds the output.
  if (is_small_copy(plan, out) && add_folded_planes(plan, in, out, axes, 12)) return;
  if (!shares_runs && add_boxes(plan, in, out, axes)) return;
  if (!add_folded_planes(plan, in, out, axes, 0) && !add_gathering(plan, in, out, axes)) add_copy(plan, in, out);
}

TEGEL_PLAN void plan_permute(Plan& plan, const char* op, const AnyOperand& in, const AnyOperand& out,
                             const Dims& axes) {
  plan.check_input(op, "the input", in);
  plan.check_output(op, "the output", out);
  if (axes.size() != in.rank()) {
    refuse(op, ": the axes are ", axes, ", but the input has shape ", in.shape(), " and needs ", in.rank(), " of them");
  }
  Dims shape;
  Dims strides;
  bool taken[max_rank] = {};
  for (const Index given : axes) {
    const int axis = axis_position(op, given, in.rank());
    if (std::exchange(taken[axis], true)) refuse(op, ": the axes are ", axes, ", but must name each axis once");
    shape.push_back(in.extent(axis));
    strides.push_back(in.stride(axis));
  }
  if (out.shape() != shape) {
    refuse(op, ": the output has shape ", out.shape(), ", but needs ", shape, " for an input of ", in.shape());
  }
  demand_apart_or_in_place(op, out, in.viewed(shape, strides));
  if (out.size() == 0) return;
  add_permuted_copy(plan, realigned(plan, in.viewed(shape, strides)), out);
}

TEGEL_PLAN void plan_transpose(Plan& plan, const AnyOperand& in, const AnyOperand& out, Index first, Index second) {
  Dims axes;
  for (int axis = 0; axis < in.rank(); ++axis) axes.push_back(axis);
  const int one = axis_position("transpose", first, in.rank());
  const int other = axis_position("transpose", second, in.rank());
  std::swap(axes[one], axes[other]);
  plan_permute(plan, "transpose", in, out, axes);
}

}  // namespace TEGEL_NAMESPACE::ops::detail
