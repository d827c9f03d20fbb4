#pragma once

#include "tegel/ops/elementwise/elementwise.hpp"
#include "tegel/ops/matmul/repack_kernel.hpp"

// For plans: operands whose lines are aligned to 16 bytes, as wide loads and TMA need them.
namespace TEGEL_NAMESPACE::ops::detail {

struct AlignedOperand : AnyOperand {
  /// The axis, -2 or -1, along which a copy's lines are filled up to 16 bytes with zeros; 0 if it is no copy.
  int padded_axis = 0;
  /// Split floats have several, so far apart.
  int planes = 1;
  Index plane_stride = 0;
};

/// A copy that is yet to be launched, with a thread for each place in `threads`.
struct PlannedCopy {
  AlignedOperand result;
  Repacking work;
  Coord<3> threads;
};

/// In scratch memory, by rows or by columns. A batch axis that only repeats its matrix is copied once.
inline PlannedCopy planned_copy(Plan& plan, const AnyOperand& given, Dtype dtype, bool by_rows, int planes) {
  const int run = 16 / bytes_of(dtype);
  const int along = given.rank() - (by_rows ? 1 : 2);
  const int line = given.rank() - (by_rows ? 2 : 1);
  const Index runs = ceil_div(given.extent(along), run);
  Dims shape = given.shape();
  Dims strides = shape;
  // Long lines start on a cache line, so that each row of a tile lies in one.
  Index size = (runs < 64 ? runs : round_up(runs, 8)) * run;
  for (int axis = given.rank() - 1; axis >= 0; --axis) {
    if (axis + 2 < given.rank() && given.stride(axis) == 0) shape[axis] = 1;
    strides[axis] = axis == along ? 1 : size;
    if (axis != along) size *= shape[axis];
  }
  Repacking work{{},
                 {given.data, {shape[line], shape[along]}, {given.stride(line), given.stride(along)}},
                 plan.scratch(size * planes, bytes_of(dtype)),
                 strides[line],
                 size,
                 given.stride(line) == 1 && given.stride(along) != 1};
  for (int axis = 0; axis + 2 < given.rank(); ++axis)
    work.batches.add(shape[axis], {given.stride(axis), strides[axis]});
  return {{{AnyLayout(shape, strides), work.to, dtype}, along - given.rank(), planes, planes > 1 ? size : 0},
          work,
          work.across ? Coord<3>{work.batches.count(), ceil_div(runs, 2), 2 * shape[line]}
                      : Coord<3>{work.batches.count(), shape[line], runs}};
}

inline AlignedOperand repacked(Plan& plan, const AnyOperand& given, Dtype dtype, bool by_rows) {
  const PlannedCopy copy = planned_copy(plan, given, dtype, by_rows, 1);
  if (given.size() > 0)
    plan.launch(repack_lines(given.dtype, dtype, 1), Grid::over(copy.threads), Array<Repacking, 1>{{copy.work}});
  return copy.result;
}

/// Replaces two operands of floats, which have elements, with their planes. Small ones share a launch.
inline void split_floats(Plan& plan, AlignedOperand& a, bool a_rows, AlignedOperand& b, bool b_rows, int planes) {
  const PlannedCopy left = planned_copy(plan, a, Dtype::bf16, a_rows, planes);
  const PlannedCopy right = planned_copy(plan, b, Dtype::bf16, b_rows, planes);
  const Coord<3> threads{left.threads[0] + right.threads[0], max(left.threads[1], right.threads[1]),
                         max(left.threads[2], right.threads[2])};
  const auto launch = [&](const Coord<3>& all, const Repacking& first, const Repacking& second) {
    plan.launch(repack_lines(Dtype::f32, Dtype::bf16, planes), Grid::over(all), Array<Repacking, 2>{{first, second}});
  };
  if (capped_product(threads[0], capped_product(threads[1], threads[2])) <= plan.machine.compute_units * Index{32768}) {
    launch(threads, left.work, right.work);
  } else {
    launch(left.threads, left.work, {});
    launch(right.threads, right.work, {});
  }
  a = left.result;
  b = right.result;
}

/// Whether its rows, or else its columns, have no gaps and start at multiples of 16 bytes. TMA also needs strides that
/// go `forwards`.
inline bool has_aligned_lines(const AnyOperand& t, bool by_rows, bool forwards) {
  const int inner = t.rank() - (by_rows ? 1 : 2);
  bool fits = (t.stride(inner) == 1 || t.extent(inner) == 1) && t.address() % 16 == 0;
  for (int axis = 0; axis < t.rank(); ++axis) {
    const bool goes_back = t.stride(axis) < (axis + 2 < t.rank() ? 0 : 1);
    fits &= axis == inner || t.extent(axis) == 1 ||
            (t.stride(axis) * t.element_bytes % 16 == 0 && !(forwards && goes_back));
  }
  return fits;
}

/// The operand itself where TMA takes it, and otherwise a copy.
inline AlignedOperand aligned(Plan& plan, const AnyOperand& given, bool by_rows) {
  if (given.size() > 0 && !has_aligned_lines(given, by_rows, true)) return repacked(plan, given, given.dtype, by_rows);
  Dims strides = given.strides();
  strides[given.rank() - (by_rows ? 1 : 2)] = 1;
  return {given.viewed(given.shape(), strides)};
}

}  // namespace TEGEL_NAMESPACE::ops::detail
