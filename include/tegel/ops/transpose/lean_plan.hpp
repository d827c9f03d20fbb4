#pragma once

#include "tegel/ops/transpose/box_plan.hpp"
#include "tegel/ops/transpose/lean_kernels.hpp"
#include "tegel/plan/cost.hpp"

// Whether a lean kernel should take a permuted copy. Costs are a multiprocessor's cycles for one element, and are
// fitted to an H200's times for 124 copies under each kernel.
namespace TEGEL_NAMESPACE::ops::detail {

/// What device memory takes to read an element and to write it.
inline double moving_cost(const AnyOperand& in, const AnyOperand& out) {
  return 0.058 * (in.element_bytes + out.element_bytes);
}

/// About how many aligned pieces of the input, of so many `bytes`, the first `count` places of the output come from.
inline double pieces_touched(const CopyAxes& axes, Index count, int element_bytes, int bytes) {
  Index sizes[max_rank] = {};
  for (int axis = 0; axis < axes.count; count = ceil_div(count, sizes[axis++]))
    sizes[axis] = min(count, axes.extents[axis]);
  Index span = element_bytes, apart = 1;
  unsigned done = 0;
  for (int axis = 0; (axis = axes.fastest(0, done)) >= 0; done |= 1U << axis) {
    const Index step = abs(axes.strides[axis][0]) * element_bytes;
    if (step <= max(span, bytes)) {
      span += (sizes[axis] - 1) * step;
    } else {
      apart *= sizes[axis];
    }
  }
  return static_cast<double>(apart) * (1 + static_cast<double>(span - element_bytes) / bytes);
}

/// Returns how many axes the `walk` has.
inline int walk_input(const CopyAxes& axes, LeanWalk& walk) {
  int rank = 0;
  for (int axis = 0; axis < axes.count; ++axis) {
    if (axes.extents[axis] > 1)
      walk.axes[rank++] = {static_cast<int>(axes.strides[axis][0]), Divisor(axes.extents[axis])};
  }
  return max(rank, 1);
}

/// A copy by `GatherGroups`.
class GroupedCopy {
 public:
  /// Its groups are single runs, as long as the input allows.
  GroupedCopy(const AnyOperand& in, const AnyOperand& out, const CopyAxes& all)
      : in_(&in), out_(&out), groups_(all), work_{in.data, out.data, static_cast<unsigned>(out.size()), {}, {}} {
    while (next_axis() == 0 && all.has_runs(in, out, 2 * Index{run_}, 1, 1)) halve(0), run_ *= 2;
  }

  /// Doubles the runs of a group. Returns false where not all groups would lie alike.
  bool widen() {
    const int axis = next_axis();
    if (axis < 0 || runs_ == LeanGroups::most_runs) return false;
    for (int i = 0; i < runs_; ++i)
      work_.within[runs_ + i] = work_.within[i] + static_cast<int>(groups_.strides[axis][0]);
    halve(axis), runs_ *= 2;
    return true;
  }

  /// That of its instructions, and of the L1 cache, which takes its time by the line.
  double cost() const {
    const double lines = pieces_touched(groups_, warp_size, in_->element_bytes, 128);
    return overlapped<2>((0.07 * groups_.count + 0.03) / runs_ + 0.04, 0.75 * lines / warp_size) / run_;
  }

  void add(Plan& plan) {
    const int rank = walk_input(groups_, work_.starts);
    // Few elements get more threads.
    const int loads = work_.groups * runs_ < plan.machine.compute_units * Index{4096} ? 4 : 8;
    const int each = max(min(loads, 4 * loads / (run_ * in_->element_bytes)) / runs_, 1);
    plan.launch(gather_groups(in_->dtype, out_->dtype, rank, run_, runs_, each),
                Grid{ceil_div(work_.groups, lean_threads * each), lean_threads}, work_);
  }

 private:
  /// The axis along which a group could be twice as long, or -1.
  int next_axis() const {
    const int size = 2 * run_ * runs_, axis = groups_.fastest(1, groups_.taken);
    const bool is_one_store = size <= run_length(in_->element_bytes, out_->element_bytes) &&
                              out_->address() % (Index{size} * out_->element_bytes) == 0;
    return is_one_store && axis >= 0 && groups_.extents[axis] % 2 == 0 ? axis : -1;
  }

  void halve(int axis) {
    groups_.strides[axis] = {2 * groups_.strides[axis][0], 2 * groups_.strides[axis][1]};
    if ((groups_.extents[axis] /= 2) == 1) groups_.taken |= 1U << axis;
    work_.groups /= 2;
  }

  const AnyOperand* in_;
  const AnyOperand* out_;
  CopyAxes groups_;
  LeanGroups work_;
  int run_ = 1, runs_ = 1;
};

/// A copy by `GatherStaged`, whose groups are the output's fastest axes.
class StagedCopy {
 public:
  StagedCopy(const AnyOperand& in, const AnyOperand& out, const CopyAxes& all)
      : in_(&in), out_(&out), groups_(all), work_{in.data, out.data, static_cast<unsigned>(out.size()), 1, {}, {}} {}

  /// Adds the next axis to the groups. Returns false where that cannot be.
  bool widen() {
    if (axes_ == groups_.count || work_.size * groups_.extents[axes_] > StagedGroups::most ||
        out_->address() % 16 != 0 || out_->element_bytes > 4)
      return false;
    const auto extent = static_cast<int>(std::exchange(groups_.extents[axes_], 1));
    for (int i = work_.size; i < work_.size * extent; ++i)
      work_.within[i] = work_.within[i - work_.size] + static_cast<int>(groups_.strides[axes_][0]);
    work_.size *= extent, work_.groups /= extent, ++axes_;
    return true;
  }

  /// The cycles by which the largest groups end later than other kernels' threads.
  double delay() const { return most() > 40 ? 1000 : 0; }

  /// The elements of a block.
  Index block_size() const { return Index{StagedGroups::threads} * each() * work_.size; }

  /// That of its instructions, and of the L1 cache and shared memory's banks, which share their cycles.
  double cost() const {
    const double lines = pieces_touched(groups_, warp_size, in_->element_bytes, 128);
    const int conflicts = max(min(1 << ctz(work_.size * out_->element_bytes), 128) / 4, 1);
    return overlapped<2>((0.07 * groups_.count + 0.06 * most() + 0.2) / work_.size,
                         (0.75 * lines + conflicts) / warp_size);
  }

  void add(Plan& plan) {
    const int rank = walk_input(groups_, work_.starts);
    plan.launch(gather_staged(in_->dtype, out_->dtype, rank, most(), each()),
                Grid{ceil_div(work_.groups, StagedGroups::threads * each()), StagedGroups::threads}, work_);
  }

 private:
  int most() const { return round_up(work_.size, StagedGroups::step(work_.size)); }
  int each() const { return max(16 / most(), 1); }

  const AnyOperand* in_;
  const AnyOperand* out_;
  CopyAxes groups_;
  StagedGroups work_;
  int axes_ = 0;
};

/// A copy by `TransposeLean`.
class TiledCopy {
 public:
  TiledCopy(const AnyOperand& in, const AnyOperand& out, CopyAxes axes)
      : in_(in.dtype), out_(out.dtype), work_{in.data, out.data, 1, 1, {}, {}} {
    int counts[2] = {};
    const auto add_axis = [&](int side, int axis) {
      LeanWalk& walk = side == 0 ? work_.cols : work_.rows;
      walk.axes[counts[side]++] = {static_cast<int>(axes.strides[axis][1 - side]), Divisor(axes.extents[axis])};
    };
    const Coord<2> extents = axes.share([&](int side, int axis, Index extent) {
      if (axes.strides[axis][side] == extent) add_axis(side, axis);
      return axes.strides[axis][side] == extent;
    });
    for (int axis = 0; axis < axes.count; ++axis) {
      if ((axes.taken >> axis & 1) != 0) continue;
      planes_ *= axes.extents[axis];
      add_axis(0, axis);
      add_axis(1, axis);
    }
    rank_ = max(max(counts[0], counts[1]), 1);
    work_.height = static_cast<int>(extents[1]);
    work_.width = static_cast<int>(extents[0]);
  }

  /// A tile takes as long however empty it is.
  double cost() const {
    const auto padding = [](int extent) { return static_cast<double>(round_up(extent, 32)) / extent; };
    return 0.25 * padding(work_.height) * padding(work_.width);
  }

  void add(Plan& plan) const {
    const Index share = planes_ * work_.height * work_.width / plan.machine.compute_units;
    const auto side = [&](int extent, Index least) {
      return share >= least && 8 * round_up(Index{extent}, 64) <= 9 * round_up(Index{extent}, 32) ? 64 : 32;
    };
    const int rows = side(work_.height, 4096), cols = side(work_.width, rows > 32 ? 16384 : 4096);
    plan.launch(transpose_lean(in_, out_, rank_, rows, cols),
                Grid{{ceil_div(work_.height, rows), ceil_div(work_.width, cols), planes_}, lean_threads}, work_);
  }

 private:
  Dtype in_, out_;
  LeanPlanes work_;
  int rank_ = 1;
  Index planes_ = 1;
};

/// Returns false unless a lean kernel can be compiled and is the quickest. With `has_runs`, another kernel would move
/// nothing but aligned runs.
inline bool add_lean_copy(Plan& plan, const AnyOperand& in, const AnyOperand& out, const CopyAxes& axes,
                          bool has_runs) {
  bool suits = plan.machine.compiles_on_demand && in.dtype != Dtype::other && out.dtype != Dtype::other &&
               axes.count <= LeanWalk::most && out.size() < 1 << 30 && in.max_offset() - in.min_offset() < 1 << 30;
  Index size = 1;
  for (int axis = 0; axis < axes.count; size *= axes.extents[axis++]) suits &= axes.strides[axis][1] == size;
  if (!suits) return false;
  const auto real = [](Index count) { return static_cast<double>(count); };
  const double moving = moving_cost(in, out), share = real(size) / plan.machine.compute_units;
  const bool is_cached = is_small_copy(plan, out);

  // A block fetches each sector once from the L2 cache, which cannot keep it long for another block.
  const auto each_touches = [&](Index count, int bytes) {
    return pieces_touched(axes, count, in.element_bytes, bytes) / real(min(count, size));
  };
  Index kept = 1;
  for (int axis = 0; axis < axes.count; ++axis) kept *= min(axes.extents[axis], (Index{1} << 21) / kept);
  const bool rereads = !is_cached && each_touches(kept, 64) * 64 > 1.25 * in.element_bytes;
  // Of two that memory bounds, the one with less to do starts sooner.
  const auto gathered = [&](double cost, Index block_size) {
    const double sectors = each_touches(block_size, 32);
    const double fetching = max(0.95 * sectors, moving + 0.6 * (sectors - in.element_bytes / 32.0));
    return max(cost, fetching + 0.01 * cost);
  };
  constexpr double never = 1e30;
  GroupedCopy grouped(in, out, axes);
  for (GroupedCopy wider = grouped; !rereads && grouped.cost() > 0.8 * moving && wider.widen();) {
    if (wider.cost() < grouped.cost()) grouped = wider;
  }
  const double gathering = rereads ? never : gathered(grouped.cost(), 2048);
  StagedCopy staged(in, out, axes);
  double staging = never;
  for (StagedCopy wider = staged; !rereads && wider.widen();) {
    const double cost = gathered(wider.cost(), wider.block_size()) + wider.delay() / share;
    if (cost < staging) staged = wider, staging = cost;
  }

  // Tiles write parts of sectors, which cost nothing while the L2 cache holds the output.
  const TiledCopy tiled(in, out, axes);
  const double tiling = max(tiled.cost(), moving * (is_cached ? 1 : 1.2)) + 300 / share;

  // The others start later. Boxes are slower where the output's short axes are not followed by the input's fastest.
  const bool are_ragged = axes.strides[1][0] != 1 && axes.extents[0] < (axes.strides[0][0] == 1 ? 4096 : 256);
  // Where boxes cut such an axis, those that share a sector at its ends run far apart.
  const Index row_bytes = axes.extents[0] * out.element_bytes;
  const bool share_sectors =
      are_ragged && !is_cached && axes.strides[0][0] != 1 && row_bytes > 384 && row_bytes % 32 != 0;
  const double otherwise = has_runs
                               ? 1.04 * moving + 900 / share
                               : max((share_sectors ? 1.4 : 1.04) * moving, are_ragged ? 0.36 : 0.27) + 2000 / share;
  const double least = min(min(gathering, staging), tiling);
  if (least >= otherwise) return false;
  least == gathering ? grouped.add(plan) : (least == staging ? staged.add(plan) : tiled.add(plan));
  return true;
}

}  // namespace TEGEL_NAMESPACE::ops::detail
