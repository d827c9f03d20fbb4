#pragma once

#include "tegel/ops/transpose/transpose.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// Copies by tiles, and returns true, where the two tensors are fastest along different axes that both fill a tile's
/// width well enough.
inline bool add_tiled_copy(Plan& plan, const AnyOperand& in, const AnyOperand& out) {
  Index extents[max_rank] = {};
  Coord<2> strides[max_rank];
  int count = 0;
  int across = 0;
  for (Batches<2> rest = axes_in_memory_order(in, out, 1); rest.count() > 1; ++count) {
    const std::pair<Index, Coord<2>> axis = rest.take_innermost();
    extents[count] = axis.first;
    strides[count] = axis.second;
    if (axis.second[0] != 0 && abs(axis.second[0]) < abs(strides[across][0])) across = count;
  }
  if (across == 0 || extents[0] < 8 || extents[across] < 8 || in.element_bytes > most_tiled_bytes) return false;

  const int run = run_length(in.element_bytes, out.element_bytes);
  const Coord<2> shape{extents[0], extents[across]};
  Planes planes{{},
                {in.data, shape, {strides[0][0], strides[across][0]}},
                {out.data, shape, {strides[0][1], strides[across][1]}},
                strides[across][0] == 1 && strides[0][1] == 1 && (strides[0][0] | strides[across][1]) % run == 0};
  for (const AnyOperand* side : {&in, &out})
    planes.has_runs &= side->address() % (Index{run} * side->element_bytes) == 0;
  for (int axis = count - 1; axis > 0; --axis) {
    if (axis == across) continue;
    planes.starts.add(extents[axis], strides[axis]);
    planes.has_runs &= (strides[axis][0] | strides[axis][1]) % run == 0;
  }
  const auto tiles = [&](Index rows, Index cols) {
    return Grid{.blocks = {ceil_div(shape[0], rows), ceil_div(shape[1], cols), planes.starts.count()}};
  };
  if (plan.machine.is_cpu) {
    plan.launch(transpose_direct(in.dtype, out.dtype), tiles(Planes::cpu_rows, Planes::cpu_cols), planes);
  } else {
    const int side = Planes::side_for(in.element_bytes);
    plan.launch(transpose_staged(in.dtype, out.dtype), Grid{tiles(side, side).blocks, Planes::threads}, planes);
  }
  return true;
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
  const AnyOperand source = realigned(plan, in.viewed(shape, strides));
  if (!add_tiled_copy(plan, source, out)) add_copy(plan, source, out);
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
