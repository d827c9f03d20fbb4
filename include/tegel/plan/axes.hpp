#pragma once

#include "tegel/layout/any_layout.hpp"
#include "tegel/layout/batches.hpp"
#include "tegel/numeric/math.hpp"

// What ops that work along axes share.
namespace TEGEL_NAMESPACE::detail {

/// An axis counted from the front. A negative one counts from the end.
inline int axis_position(const char* op, Index axis, int rank) {
  if (axis < -rank || axis >= rank) {
    if (rank == 0) refuse(op, ": the input has rank 0, but needs at least one axis");
    refuse(op, ": there is no axis ", axis, " at rank ", rank, "; it must be from ", -rank, " to ", rank - 1);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

/// The axes of two layouts of one shape, except those from `first` to `last`, in the order in which layout number
/// `leader` lies in memory.
inline Batches<2> axes_in_memory_order(const AnyLayout& in, const AnyLayout& out, int leader, int first = 0,
                                       int last = -1) {
  const Dims& strides = (leader == 0 ? in : out).strides();
  Batches<2> axes;
  bool taken[max_rank] = {};
  for (int round = last - first + 1; round < in.rank(); ++round) {
    int widest = -1;
    for (int axis = 0; axis < in.rank(); ++axis) {
      if (taken[axis] || (first <= axis && axis <= last)) continue;
      if (widest < 0 || tegel::abs(strides[axis]) > tegel::abs(strides[widest])) widest = axis;
    }
    taken[widest] = true;
    axes.add(in.extent(widest), {in.stride(widest), out.stride(widest)});
  }
  return axes;
}

/// The least power of two that is not below `count`, held between two others.
inline int power_of_two_for(Index count, int least, int most) {
  while (least < most && least < count) least *= 2;
  return least;
}

}  // namespace TEGEL_NAMESPACE::detail
