#pragma once

#include "tegel/ops/transpose/transpose.hpp"

// How a permuted copy is cut into boxes. Side 0 is the input, and side 1 the output.
namespace TEGEL_NAMESPACE::ops::detail {

/// The axes of a copy, merged where both tensors allow it, from the output's fastest on.
struct CopyAxes {
  int count = 0;
  Index extents[max_rank] = {};
  Coord<2> strides[max_rank];
  /// A bit for each axis that has its place in a kernel's order.
  unsigned taken = 0;

  CopyAxes(const AnyLayout& in, const AnyLayout& out) {
    for (Batches<2> rest = axes_in_memory_order(in, out, 1); rest.count() > 1; ++count) {
      const std::pair<Index, Coord<2>> axis = rest.take_innermost();
      extents[count] = axis.first;
      strides[count] = axis.second;
    }
  }

  /// The fastest axis of the input (0) or the output (1) that is not in `skipped`, or -1.
  int fastest(int side, unsigned skipped) const {
    const auto reach = [&](int axis) { return strides[axis][side] == 0 ? INT64_MAX : abs(strides[axis][side]); };
    int best = -1;
    for (int axis = 0; axis < count; ++axis) {
      if ((skipped >> axis & 1) == 0 && (best < 0 || reach(axis) < reach(best))) best = axis;
    }
    return best;
  }

  /// Returns the axis's extent.
  Index take(int axis, AxisWalk& walk) {
    taken |= 1U << axis;
    walk.axes[walk.count++] = {Divisor(extents[axis]), strides[axis]};
    return extents[axis];
  }

  /// Shares axes between the columns (0) and the rows (1) of planes, and returns how many of each there are. The
  /// shorter side gets its tensor's next axis, unless the other has it or takes(side, axis, extent so far) is false.
  template <class Takes>
  Coord<2> share(Takes takes) {
    Coord<2> sides{1, 1};
    unsigned own[2] = {};
    for (bool grows[2] = {true, true}; grows[0] || grows[1];) {
      const int side = grows[1] && (!grows[0] || sides[1] <= sides[0]) ? 1 : 0;
      const int axis = fastest(side, own[side]);
      grows[side] = axis >= 0 && (taken >> axis & 1) == 0 && takes(side, axis, sides[side]);
      if (!grows[side]) continue;
      own[side] |= 1U << axis;
      taken |= 1U << axis;
      sides[side] *= extents[axis];
    }
    return sides;
  }

  /// Whether both tensors start at a multiple of `run` elements, and have such strides on all axes not in `skipped`.
  bool has_runs(const AnyOperand& in, const AnyOperand& out, Index run, unsigned skipped_in,
                unsigned skipped_out) const {
    bool fits = in.address() % (run * in.element_bytes) == 0 && out.address() % (run * out.element_bytes) == 0;
    for (int axis = 0; axis < count; ++axis) {
      fits &= (skipped_in >> axis & 1) != 0 ? strides[axis][0] == 1 : strides[axis][0] % run == 0;
      fits &= (skipped_out >> axis & 1) != 0 ? strides[axis][1] == 1 : strides[axis][1] % run == 0;
    }
    return fits;
  }
};

/// Whether the L2 cache holds the output.
inline bool is_small_copy(const Plan& plan, const AnyOperand& out) {
  return out.size() * out.element_bytes <= Index{plan.machine.compute_units} * (300 << 10);
}

/// A box's size along each axis. Its chunks on a side take that side's fastest axes, and a part of one more.
struct BoxShape {
  const CopyAxes& axes;
  Index sizes[max_rank] = {1, 1, 1, 1, 1, 1, 1, 1};

  struct Chunk {
    Index length = 1;
    /// A bit for each of its axes.
    unsigned axes = 0;
    /// The axis along which it could be longer, or -1.
    int open = -1;
  };

  Chunk chunk(int side) const {
    Chunk found;
    for (int axis = 0; found.open < 0 && (axis = axes.fastest(side, found.axes)) >= 0;) {
      if (axes.strides[axis][side] != found.length) break;
      found.axes |= 1U << axis;
      found.length *= sizes[axis];
      if (sizes[axis] < axes.extents[axis]) found.open = axis;
    }
    return found;
  }

  Index volume() const {
    Index product = 1;
    for (const Index size : sizes) product *= size;
    return product;
  }

  /// Doubles the shorter chunks until the box has about so many elements, and then evens the boxes out.
  void grow(Index elements) {
    while (3 * volume() <= 2 * elements) {
      const Chunk in = chunk(0), out = chunk(1);
      const int axis = out.open >= 0 && (in.open < 0 || out.length <= in.length) ? out.open : in.open;
      if (axis < 0) break;
      // A short rest would cost as much as a whole box.
      sizes[axis] = 3 * sizes[axis] > axes.extents[axis] ? axes.extents[axis] : 2 * sizes[axis];
    }
    for (int axis = 0; axis < axes.count; ++axis) {
      const Index extent = axes.extents[axis];
      if (sizes[axis] < extent)
        sizes[axis] = round_up(ceil_div(extent, ceil_div(extent, sizes[axis])), max(sizes[axis] / 4, 1));
    }
  }

  /// Walks the axes that are `chosen`, in the order of a side but with `last` last. Returns its size.
  Index walk(BoxWalk& found, int side, unsigned chosen, int last, const Index* staged) const {
    Index size = 1;
    Coord<2> reach;
    for (int axis = 0; chosen != 0; chosen &= ~(1U << axis)) {
      const unsigned others = last < 0 ? chosen : chosen & ~(1U << last);
      axis = axes.fastest(side, ~(others != 0 ? others : chosen));
      if (sizes[axis] == 1) continue;
      const Coord<2> steps{axes.strides[axis][side], staged[axis]};
      if (size == 1) {
        for (const int i : {0, 1}) found.steps[i] = static_cast<int>(steps[i]);
      } else if (steps != reach) {
        found.carries[found.count++] = {static_cast<unsigned>(ceil_div(Index{1} << 32, size)),
                                        {static_cast<int>(steps[0] - reach[0]), static_cast<int>(steps[1] - reach[1])}};
      }
      size *= sizes[axis];
      reach = {steps[0] * sizes[axis], steps[1] * sizes[axis]};
    }
    return size;
  }

  /// The bits in which the places of a side's chunks may differ from a multiple of a power of two.
  Index misalignment(int side, const AnyOperand& t) const {
    const Chunk own = chunk(side);
    Index bits = t.address() / t.element_bytes;
    for (int axis = 0; axis < axes.count; ++axis) {
      if ((own.axes >> axis & 1) == 0) bits |= axes.strides[axis][side];
    }
    return own.open < 0 ? bits : bits | own.length;
  }
};

/// Returns false unless both tensors have long enough chunks, and an int counts the offsets within a box.
inline bool add_boxes(Plan& plan, const AnyOperand& in, const AnyOperand& out, CopyAxes axes) {
  const int in_run = run_length(in.element_bytes, 1), out_run = run_length(out.element_bytes, 1);
  if ((in_run > 1 && in.address() % in.element_bytes != 0) || (out_run > 1 && out.address() % out.element_bytes != 0))
    return false;
  // A small copy gets smaller boxes, so that every multiprocessor has some.
  const Index bytes = clamp(out.size() * in.element_bytes / (8 * Index{plan.machine.compute_units}), 4096, 16384);
  BoxShape box{axes};
  box.grow(bytes / in.element_bytes);
  const BoxShape::Chunk read = box.chunk(0), written = box.chunk(1);
  if (read.length < 2 * in_run || written.length < 2 * out_run || 4 * box.volume() < min(out.size(), 1024))
    return false;

  Boxes work{};
  work.in = in.data;
  work.out = out.data;
  // Boxes follow one another along these, so that those that share a sector run at about the same time.
  const int cuts[2] = {written.open, read.open == written.open ? -1 : read.open};
  const Index in_bits = box.misalignment(0, in);
  const Index out_bits = box.misalignment(1, out);
  work.boundary = out_run * 2;
  work.lead = out_bits % work.boundary == 0 ? 0 : static_cast<int>(work.boundary - (out_bits & -out_bits));
  unsigned in_box = 0;
  Index boxes = 1;
  const auto add_axis = [&](int axis) {
    const Index step = axis < 0 ? 1 : box.sizes[axis];
    const Index count = axis < 0 ? 1 : ceil_div(axes.extents[axis], step);
    const Coord<2> strides = axis < 0 ? Coord<2>{} : axes.strides[axis];
    boxes *= count;
    work.boxes.axes[work.boxes.count++] = {Divisor(min(count, 1 << 30)), {strides[0] * step, strides[1] * step}};
  };
  for (const int i : {0, 1}) {
    const int axis = cuts[i];
    if (axis >= 0 && axes.extents[axis] >= 1 << 30) return false;
    add_axis(axis);
    const auto size = static_cast<int>(axis < 0 ? 1 : box.sizes[axis]);
    work.cuts[i] = {static_cast<int>(axis < 0 ? 1 : axes.extents[axis]), size, size};
  }
  for (int axis = 0; axis < axes.count; ++axis) {
    if (box.sizes[axis] > 1) in_box |= 1U << axis;
    if (box.sizes[axis] == 1 && axis != cuts[0] && axis != cuts[1]) add_axis(axis);
  }
  if (cuts[0] >= 0 && work.lead > 0) {
    const Index overlap = ceil_div(work.lead, written.length / box.sizes[cuts[0]]);
    if (4 * overlap <= box.sizes[cuts[0]]) {
      work.own_length = static_cast<int>(written.length);
      work.cuts[0].size = static_cast<int>(box.sizes[cuts[0]] += overlap);
    }
  }

  // Chunks lie in shared memory in the input's order, and no two share a run.
  Index staged[max_rank] = {};
  Index cells = 1, dense = 1, span = 0;
  for (unsigned done = 0; done + 1 != 1U << axes.count;) {
    const int axis = axes.fastest(0, done);
    const Coord<2> strides = axes.strides[axis];
    const bool is_first_outside = (read.axes >> axis & 1) == 0 && (done & in_box & ~read.axes) == 0;
    done |= 1U << axis;
    dense = strides[0] == dense ? dense * axes.extents[axis] : 0;
    if (box.sizes[axis] == 1) continue;
    span += (abs(strides[0]) + abs(strides[1])) * box.sizes[axis];
    if (is_first_outside && (in_bits | cells) % in_run != 0) cells += in_run - 1;
    staged[axis] = cells + ((strides[0] - cells) & (in_run - 1));
    cells = staged[axis] * box.sizes[axis];
  }
  cells = round_up(cells + 2 * Index{in_run}, Index{8} * in_run);
  if (span >= 1 << 30 || boxes >= 1 << 30 || cells * in.element_bytes > plan.machine.shared_bytes) return false;
  work.readable = dense;

  const auto clipped = [&](unsigned chosen) {
    Index size = 1;
    for (int axis = 0; axis < axes.count; ++axis) size *= (chosen >> axis & 1) != 0 ? box.sizes[axis] : 1;
    Boxes::Clipped found{{}, static_cast<int>(size)};
    for (const int i : {0, 1}) {
      if (cuts[i] >= 0 && (chosen >> cuts[i] & 1) != 0)
        found.factors[i] = std::exchange(found.rest, 0) / work.cuts[i].size;
    }
    return found;
  };
  work.loads = {clipped(read.axes), clipped(in_box & ~read.axes), {}};
  work.stores = {clipped(written.axes), clipped(in_box & ~written.axes), {}};
  const Index read_length = box.volume() / box.walk(work.loads.starts, 0, in_box & ~read.axes, cuts[0], staged);
  work.runs = Divisor(ceil_div(read_length + (in_bits % in_run == 0 ? 0 : in_run - 1), in_run));
  work.chunks = Divisor(box.walk(work.stores.starts, 1, in_box & ~written.axes, cuts[1], staged));
  const Index runs = ceil_div(written.length + (work.own_length > 0 ? 0 : work.lead), out_run);
  work.segment = Divisor(runs >= 32 ? 8 : ceil_div(runs, ceil_div(runs, 8)));
  for (Index& stride : staged) stride *= in.element_bytes;
  box.walk(work.along, 1, written.axes, -1, staged);
  // The runs of a segment then start in different banks.
  const auto apart = static_cast<unsigned>(work.along.steps[1] * out_run);
  work.swizzle = apart % 32 != 0 || apart == 0 ? 24 : max(static_cast<int>(ctz(apart)), 7) - 4;
  const auto has_runs = [&](const Boxes::Clipped& length, Index bits, int run) {
    for (const int i : {0, 1})
      bits |= Index{length.factors[i]} * work.cuts[i].extent | Index{length.factors[i]} * work.cuts[i].size;
    return (bits | length.rest) % run == 0;
  };
  const bool stores_runs = work.lead == 0 && has_runs(work.stores.length, 0, out_run);
  bool alike = stores_runs;
  for (int i = 0; i < work.along.count; ++i) {
    const Index size = ceil_div(Index{1} << 32, work.along.carries[i].reciprocal);
    alike &= size % out_run == 0 || out_run % size == 0;
  }
  for (int e = 0; e < out_run; ++e) work.in_a_run[e] = work.along.offsets<true>(e)[1];
  const int form = BoxForm::loads_runs * has_runs(work.loads.length, in_bits, in_run) +
                   BoxForm::stores_runs * stores_runs +
                   BoxForm::flat * (work.loads.starts.count + work.stores.starts.count == 0) +
                   BoxForm::straight * (work.along.count == 0) + BoxForm::alike * alike;
  // Fewer threads spread their fixed costs over more runs.
  const int threads = bytes < 16384 || (in.element_bytes < 4 && !alike) ? Boxes::most_threads / 2 : Boxes::most_threads;
  plan.launch(permute_boxes(in.dtype, out.dtype, plan.machine.compiles_on_demand ? form : 0), Grid{boxes, threads},
              work, Coord<1>(cells));
  return true;
}

}  // namespace TEGEL_NAMESPACE::ops::detail
