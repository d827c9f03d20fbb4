#pragma once

#include "tegel/ops/matmul/plan.hpp"
#include "tegel/ops/sliding/unfold_kernel.hpp"
#include "tegel/ops/transpose/plan.hpp"

// A convolution with many channels on a GPU is a product of windows and filters.
namespace TEGEL_NAMESPACE::ops::detail {

struct ConvLayer {
  /// (group, image, row, column, channel)
  AnyOperand in;
  /// (group, output channel, row, column, channel)
  AnyOperand filter;
  /// (image, group, pixel, channel)
  AnyOperand out;
  Slide rows, cols;
  /// The output's rows and columns.
  Coord<2> plane;

  Index groups() const { return in.extent(0); }
  Index images() const { return in.extent(1); }
  Index channels() const { return in.extent(4); }
};

/// `t` with its axes in this order.
inline AnyOperand in_order(const AnyOperand& t, const Dims& axes) {
  Dims shape, strides;
  for (const Index axis : axes) shape.push_back(t.extent(axis)), strides.push_back(t.stride(axis));
  return t.viewed(shape, strides);
}

/// A row-major copy whose last axis has this `pitch`.
inline AnyOperand pitched_copy(Plan& plan, const AnyOperand& t, Index pitch) {
  Dims shape = t.shape();
  shape[t.rank() - 1] = pitch;
  const AnyOperand whole = scratch_like(plan, t.viewed(shape, t.strides()));
  const AnyOperand part = whole.viewed(t.shape(), whole.strides());
  add_permuted_copy(plan, t, part);
  return part;
}

/// Copies the windows of `t`, whose axes are (outer, inner, row, column, channel), to rows of `pitch` elements.
inline void add_unfolding(Plan& plan, const AnyOperand& t, const Slide& rows, const Slide& cols, const Coord<2>& plane,
                          bool channels_are_last, void* to, Index pitch) {
  Index bits = t.address() / t.element_bytes | t.extent(4);
  for (int axis = 0; axis < 4; ++axis) bits |= t.extent(axis) > 1 ? t.stride(axis) : 0;
  const Unfolding work{in_order(t, {4, 2, 3}).last_axes<3>(),
                       {t.stride(1), t.stride(0)},
                       to,
                       pitch,
                       static_cast<int>(t.extent(4) * rows.size * cols.size),
                       rows,
                       cols,
                       Divisor(t.extent(1)),
                       Divisor(plane[1]),
                       Divisor(t.extent(4)),
                       Divisor(rows.size),
                       Divisor(cols.size),
                       channels_are_last,
                       channels_are_last && t.stride(4) == 1 && bits * t.element_bytes % 16 == 0};
  plan.launch(unfold_windows(t.dtype),
              Grid::over(t.extent(0) * t.extent(1), plane[0] * plane[1], pitch * t.element_bytes / 16), work,
              plane[0] * plane[1]);
}

/// Gives the columns of a window to one pixel of a copy, whose pixels overlap; and `with_rows`, all of the window. Few
/// channels then fill a step of k.
inline void merge_taps(Plan& plan, ConvLayer& layer, bool with_rows) {
  const Slide rows = with_rows ? std::exchange(layer.rows, {}) : Slide{};
  const Slide cols = std::exchange(layer.cols, {});
  const Index pitch = round_up(layer.channels() * rows.size, 8);
  const auto merged = [&](const AnyOperand& t, const Slide& down, const Coord<2>& plane, int before, Index windows,
                          Index step) {
    const AnyOperand copy =
        scratch_like(plan, t.viewed(Dims(t.extent(0), t.extent(1), plane[0], plane[1], pitch), t.strides()));
    add_unfolding(plan, t, down, {1, 1, 1, before}, plane, true, copy.data, pitch);
    Dims strides = copy.strides();
    strides[3] *= step;
    return copy.viewed(Dims(t.extent(0), t.extent(1), plane[0], windows, cols.size * pitch), strides);
  };
  const Coord<2> plane{with_rows ? layer.plane[0] : layer.in.extent(2), (layer.plane[1] - 1) * cols.stride + cols.size};
  layer.in = merged(layer.in, rows, plane, cols.before, layer.plane[1], cols.stride);
  const AnyOperand& taps = layer.filter;
  layer.filter =
      rows.size == 1 && pitch == taps.extent(4) && taps.is_row_major()
          ? taps.viewed(Dims(taps.extent(0), taps.extent(1), taps.extent(2), 1, cols.size * pitch), taps.strides())
          : merged(taps, {rows.size}, {layer.rows.size, cols.size}, 0, 1, 1);
}

/// Whether TMA takes a tensor of halves, once the axis `outer` is one with the next.
inline bool merges_for_tma(const AnyOperand& t, int outer) {
  bool fits = t.address() % 16 == 0 && (t.stride(4) == 1 || t.extent(4) == 1);
  for (int axis = 0; axis < 4; ++axis) fits &= t.extent(axis) == 1 || (t.stride(axis) > 0 && t.stride(axis) % 8 == 0);
  return fits && (t.extent(outer) == 1 || t.extent(outer + 1) == 1 ||
                  t.stride(outer) == t.extent(outer + 1) * t.stride(outer + 1));
}

inline Im2col walk_of(const ConvLayer& layer) {
  const auto last = [&](const Slide& slide, int axis) {
    return static_cast<int>(clamp(slide.source(layer.plane[axis] - 1, 0) + 1 - layer.in.extent(2 + axis), -999, 999));
  };
  return {{-layer.rows.before, -layer.cols.before},
          {last(layer.rows, 0), last(layer.cols, 1)},
          {layer.rows.stride, layer.cols.stride}};
}

inline bool suits_im2col(const ConvLayer& layer) {
  const auto reaches = [](const Slide& slide) { return Index{slide.size - 1} * slide.dilation < 256; };
  return reaches(layer.rows) && reaches(layer.cols) && layer.in.size() > 0 && layer.in.size() < 1 << 30 &&
         layer.out.size() < Index{1} << 32 && layer.images() * layer.plane[0] * layer.plane[1] < 1 << 30 &&
         layer.filter.size() < 1 << 30 && tma_can_walk(in_order(layer.in, {1, 2, 3, 4}), walk_of(layer));
}

/// TMA gathers the windows.
inline void add_implicit_product(Plan& plan, ConvLayer layer) {
  if (layer.channels() <= 32 && layer.cols.size > 1 && layer.cols.dilation == 1)
    merge_taps(plan, layer, layer.channels() * layer.rows.size <= 32);
  const auto for_tma = [&](AnyOperand t, int outer) {
    if (!merges_for_tma(t, outer)) t = pitched_copy(plan, t, round_up(t.extent(4), 8));
    Dims shape, strides;
    for (int axis = 0; axis < 5; ++axis) {
      if (axis == outer + 1) continue;
      shape.push_back(t.extent(axis) * (axis == outer ? t.extent(axis + 1) : 1));
      strides.push_back(t.stride(axis == outer && t.extent(axis + 1) > 1 ? axis + 1 : axis));
    }
    return t.viewed(shape, strides);
  };
  const Index steps = ceil_div(layer.channels(), 64);
  const Windows windows{static_cast<int>(layer.images()),
                        walk_of(layer),
                        {layer.rows.dilation, layer.cols.dilation},
                        Divisor(layer.plane[0]),
                        Divisor(layer.plane[1]),
                        Divisor(layer.cols.size),
                        Divisor(steps)};
  const WarpgroupOperands operands{{for_tma(layer.in, 0), windows.walk},
                                   {in_order(for_tma(layer.filter, 2), {2, 0, 1, 3})},
                                   true,
                                   false,
                                   steps * layer.rows.size * layer.cols.size,
                                   Summing::plain,
                                   windows};
  const AnyOperand& out = layer.out;
  Results results{{out.data,
                   {layer.groups(), layer.images() * out.extent(2), out.extent(3)},
                   {out.stride(1), out.stride(2), out.stride(3)}}};
  if (layer.images() > 1 && out.stride(0) != out.extent(2) * out.stride(2)) {
    results.image_stride = out.stride(0);
    results.image_rows = Divisor(out.extent(2));
  }
  const LaunchSize size{layer.groups(),
                        results.c.shape[1],
                        out.extent(3),
                        operands.steps,
                        1,
                        2 * layer.filter.size(),
                        out.element_bytes,
                        results.runs_down() ? Storing::down : Storing::by_tma};
  add_warpgroup_launch(plan, operands, out.dtype, results,
                       quickest_tiling(plan.machine.compute_units, size, [&](int number) {
                         return warpgroup_tilings[number].cols * out.element_bytes % 32 == 0 &&
                                (plan.machine.compiles_on_demand || number < thin);
                       }));
}

/// `windows` has the axes (image, group, pixel, k), and `filters` (group, k, output channel).
inline void add_window_product(Plan& plan, AlignedOperand windows, const AlignedOperand& filters, AnyOperand out,
                               Index first_image, bool by_rows) {
  const auto runs_on = [](const AnyOperand& t) { return t.stride(0) == t.extent(2) * t.stride(2); };
  const bool merges = out.extent(1) == 1 && runs_on(windows) && runs_on(out);
  for (AnyOperand* t : {static_cast<AnyOperand*>(&windows), &out}) {
    if (merges) *t = t->viewed(Dims(1, 1, t->extent(0) * t->extent(2), t->extent(3)), t->strides());
  }
  add_matmul(plan, {windows, filters, out, by_rows, false, {first_image * out.extent(1)}}, Precision::full);
}

/// The windows are copied to scratch memory, some images at a time.
inline void add_unfolded_product(Plan& plan, const ConvLayer& layer) {
  constexpr Index most_bytes = 256 << 20;
  const bool channels_are_last = abs(layer.in.stride(4)) < abs(layer.in.stride(3));
  const Index depth = layer.filter.size() / layer.groups() / layer.filter.extent(1);
  const Index pixels = layer.out.extent(2);
  const Index pitch = round_up(depth, 16 / layer.in.element_bytes);
  AnyOperand filter = channels_are_last ? layer.filter : in_order(layer.filter, {0, 1, 4, 2, 3});
  if (!filter.is_row_major()) filter = pitched_copy(plan, filter, filter.extent(4));
  const AlignedOperand filters = aligned(
      plan, filter.viewed(Dims(layer.groups(), depth, filter.extent(1)), Dims(filter.extent(1) * depth, 1, depth)),
      false);
  const Index each = layer.groups() * pixels * pitch;
  const Index most = clamp(most_bytes / (each * layer.in.element_bytes), 1, layer.images());
  void* const scratch = plan.scratch(most * each, layer.in.element_bytes);
  const AnyOperand& in = layer.in;
  for (Index first = 0; first < layer.images(); first += most) {
    const Index count = min(layer.images() - first, most);
    const AnyOperand some = in.viewed(Dims(layer.groups(), count, in.extent(2), in.extent(3), in.extent(4)),
                                      in.strides(), first * in.stride(1));
    add_unfolding(plan, in_order(some, {1, 0, 2, 3, 4}), layer.rows, layer.cols, layer.plane, channels_are_last,
                  scratch, pitch);
    const AnyOperand windows(
        AnyLayout(Dims(count, layer.groups(), pixels, depth), Dims(each, pixels * pitch, pitch, 1)), scratch, in.dtype);
    const AnyOperand& out = layer.out;
    add_window_product(
        plan, {windows, -1}, filters,
        out.viewed(Dims(count, out.extent(1), pixels, out.extent(3)), out.strides(), first * out.stride(0)), first,
        true);
  }
}

/// Returns false where a layer's axes do not merge as a product's must.
inline bool add_conv_product(Plan& plan, const Sliding& work, Dtype dtype, Dtype out) {
  Batches<2> rest = work.images;
  const std::pair<Index, Coord<2>> images = rest.take_innermost();
  const Index groups = work.out.shape[0] / work.outputs;
  const Coord<2> plane{work.out.shape[1], work.out.shape[2]};
  const auto pixel_stride = [&](const Coord<3>& strides) {
    return plane[1] == 1 ? strides[1] : (plane[0] == 1 || strides[1] == plane[1] * strides[2] ? strides[2] : 0);
  };
  const Index depth = work.inputs * work.rows.size * work.cols.size;
  if (rest.count() > 1 || pixel_stride(work.out.strides) == 0 || plane[0] * plane[1] > 1 << 30 || depth > 1 << 30 ||
      groups > 1 << 20)
    return false;

  const Coord<3> in = work.in.strides;
  const auto reach = [&](const Slide& slide, int axis) { return slide.source(plane[axis], slide.size) + slide.before; };
  const Index span = work.inputs * abs(in[0]) + work.in.shape[1] * abs(in[1]) + work.in.shape[2] * abs(in[2]);
  if (max(span, max(reach(work.rows, 0), reach(work.cols, 1))) > INT32_MAX) return false;
  if (max(work.in.shape[1] + work.rows.before, work.in.shape[2] + work.cols.before) > INT32_MAX) return false;
  const Coord<4> taps = work.filter.strides;
  ConvLayer layer{{AnyLayout(Dims(groups, images.first, work.in.shape[1], work.in.shape[2], work.inputs),
                             Dims(work.inputs * in[0], images.second[0], in[1], in[2], in[0])),
                   work.in.data, dtype},
                  {AnyLayout(Dims(groups, work.outputs, work.rows.size, work.cols.size, work.inputs),
                             Dims(work.outputs * taps[0], taps[0], taps[2], taps[3], taps[1])),
                   work.filter.data, dtype},
                  {AnyLayout(Dims(images.first, groups, plane[0] * plane[1], work.outputs),
                             Dims(images.second[1], work.outputs * work.out.strides[0], pixel_stride(work.out.strides),
                                  work.out.strides[0])),
                   work.out.data, out},
                  work.rows,
                  work.cols,
                  plane};
  const auto is_pointwise = [&](const Slide& slide, int axis) {
    return slide.size == 1 && slide.before == 0 && slide.source(plane[axis] - 1, 0) < layer.in.extent(2 + axis);
  };
  if (is_pointwise(work.rows, 0) && is_pointwise(work.cols, 1)) {
    const Coord<3> strides{in[0], in[1] * work.rows.stride, in[2] * work.cols.stride};
    layer.in = layer.in.viewed(Dims(groups, images.first, plane[0], plane[1], work.inputs),
                               Dims(layer.in.stride(0), layer.in.stride(1), strides[1], strides[2], in[0]));
    layer.rows = layer.cols = {};
    // The input is the matrix of windows. With channels first, each image has tiles of its own.
    const Index pixels = plane[0] * plane[1];
    const bool by_columns = pixel_stride(strides) == 1 && pixels % 8 == 0 && plan.machine.compiles_on_demand &&
                            (pixels >= 256 || (pixels >= 64 && work.inputs * work.outputs <= 1 << 16));
    if (pixel_stride(strides) != 0 && (in[0] == 1 || by_columns)) {
      const AnyOperand windows =
          layer.in.viewed(Dims(images.first, groups, pixels, work.inputs),
                          Dims(layer.in.stride(1), layer.in.stride(0), pixel_stride(strides), in[0]));
      add_window_product(plan, {windows}, {in_order(layer.filter, {0, 4, 1})}, layer.out, 0, !by_columns);
      return true;
    }
  }
  const bool is_implicit = plan.machine.has_mma_async && bytes_of(dtype) == 2 && suits_im2col(layer);
  is_implicit ? add_implicit_product(plan, layer) : add_unfolded_product(plan, layer);
  return true;
}

}  // namespace TEGEL_NAMESPACE::ops::detail
