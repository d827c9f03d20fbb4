#pragma once

#include "tegel/ops/matmul/aligned_operand.hpp"
#include "tegel/ops/matmul/results.hpp"

// For plans: a product that has passed its checks, and what all kernels need of it.
namespace TEGEL_NAMESPACE::ops::detail {

/// The batch axes of c, with the strides of a, b and c along them. Refuses shapes that do not multiply.
inline Batches<3> matmul_batches(const AnyLayout& a, const AnyLayout& b, const AnyLayout& c) {
  const auto refuse_shapes = [&](const char* reason) {
    refuse("matmul: a has shape ", a.shape(), ", b ", b.shape(), " and c ", c.shape(), ", but ", reason);
  };
  if (a.rank() < 2 || b.rank() < 2 || c.rank() < 2) refuse_shapes("each needs at least two axes");
  if (a.extent(-1) != b.extent(-2) || a.extent(-2) != c.extent(-2) || b.extent(-1) != c.extent(-1)) {
    refuse_shapes("they must end in (m, k), (k, n) and (m, n)");
  }
  if (a.rank() > c.rank() || b.rank() > c.rank()) refuse_shapes("c needs every batch axis of a and b");
  Batches<3> batches;
  for (int axis = -c.rank(); axis < -2; ++axis) {
    const auto stride_in = [&](const AnyLayout& operand) -> Index {
      if (axis < -operand.rank() || operand.extent(axis) == 1) return 0;
      if (operand.extent(axis) != c.extent(axis)) refuse_shapes("each batch axis of a and b must be c's, or 1");
      return operand.stride(axis);
    };
    batches.add(c.extent(axis), {stride_in(a), stride_in(b), c.stride(axis)});
  }
  return batches;
}

/// An operand with its last two axes swapped.
inline AlignedOperand mirror_of(const AlignedOperand& t) {
  Dims shape = t.shape();
  Dims strides = t.strides();
  std::swap(shape[t.rank() - 2], shape[t.rank() - 1]);
  std::swap(strides[t.rank() - 2], strides[t.rank() - 1]);
  return {t.viewed(shape, strides), t.padded_axis < 0 ? -3 - t.padded_axis : 0, t.planes, t.plane_stride};
}

struct CheckedProduct {
  AlignedOperand a;
  AlignedOperand b;
  AnyOperand c;
  /// Whether each is read by rows, or else by columns.
  bool a_rows;
  bool b_rows;
  Numbering numbering{};
  Scales row_scales{};
  Scales col_scales{};

  /// c^T = b^T a^T.
  CheckedProduct mirrored() const {
    return {mirror_of(b), mirror_of(a), mirror_of({c}), !b_rows, !a_rows, {numbering.first_batch, !numbering.mirrored},
            col_scales,   row_scales};
  }

  /// The results for `count` batches of c that lie `stride` apart, from element `offset` on.
  Results results(Index count, Index stride, Index offset = 0) const {
    Results all{c.viewed(Dims(count, c.extent(-2), c.extent(-1)), Dims(stride, c.stride(-2), c.stride(-1)), offset)
                    .last_axes<3>()};
    all.numbering = numbering;
    all.row_scales = row_scales;
    all.col_scales = col_scales;
    return all;
  }
};

/// Scratch memory for the sums of each split, in whole tiles of `rows` x `cols`.
inline void add_partials(Plan& plan, Results& results, Index splits, Index rows, Index cols) {
  const Coord<3> shape{results.c.shape[0] * splits, round_up(results.c.shape[1], rows),
                       round_up(results.c.shape[2], cols)};
  results.splits = static_cast<int>(splits);
  results.partials = {
      plan.scratch(shape[0] * shape[1] * shape[2], sizeof(float)), shape, {shape[1] * shape[2], shape[2], 1}};
}

inline void add_sum_of_splits(Plan& plan, Dtype out, const Results& results) {
  const Coord<3> shape = results.c.shape;
  const Index runs = ceil_div(shape[2], Results::run);
  const Coord<2> all = results.runs_down() ? Coord<2>(ceil_div(runs, 2), 2 * shape[1]) : Coord<2>(shape[1], runs);
  const Index wanted = Index{plan.machine.compute_units} * 1024 / (shape[0] * all[0] * all[1]);
  const int sharers = power_of_two_for(min(ceil_div(results.splits, 8), wanted), 1, 32);
  // Four rows of a panel share a cache line.
  const int widest = results.has_panels && !results.runs_down() ? clamp(summing_threads / sharers / 4, 2, 8) : 64;
  const int across = power_of_two_for(all[1], 1, min(summing_threads / sharers, widest));
  const int down = power_of_two_for(all[0], 1, summing_threads / sharers / across);
  plan.launch(sum_splits(out),
              Grid{{ceil_div(all[1], across), ceil_div(all[0], down), shape[0]}, {across, down, sharers}}, results);
}

/// Roughly what that launch adds, in nanoseconds.
inline double summing_time(Index splits, Index elements) {
  return splits > 1 ? 2200 + static_cast<double>(splits) * (26 + static_cast<double>(elements) / 1180) : 0;
}

}  // namespace TEGEL_NAMESPACE::ops::detail
