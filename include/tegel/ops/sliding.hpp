#pragma once

#include "tegel/ops/axes.hpp"
#include "tegel/ops/sliding_kernels.hpp"

// What convolution and pooling share: the window's geometry, and the choice of a kernel.
namespace TEGEL_NAMESPACE {
namespace ops {

/// Elements added before and after each row: `{2, 0}`, or one number for both.
struct Padding {
  Index before = 0;
  Index after = 0;
  constexpr Padding() = default;
  constexpr Padding(Index both) : before(both), after(both) {}
  constexpr Padding(Index first, Index second) : before(first), after(second) {}
};

}  // namespace ops

namespace detail {

/// A setting for the two axes of a plane: `{along_rows, along_cols}`, or one number for both.
template <class T>
struct PerAxis {
  T rows;
  T cols;
  constexpr PerAxis(Index both) : rows(both), cols(both) {}
  constexpr PerAxis(T first, T second) : rows(first), cols(second) {}
};

/// A window along one axis, as a caller gives it.
struct SlideRequest {
  Index size = 1;
  Index stride = 1;
  Index dilation = 1;
  ops::Padding padding{};

  /// The inputs from the window's first to its last.
  Index reach() const { return (size - 1) * dilation + 1; }

  /// Refuses a window that cannot be.
  Index output_length(const char* op, Index length) const {
    constexpr Index most = INT32_MAX;
    if (size < 1 || stride < 1 || dilation < 1 || size > most || stride > most || dilation > most) {
      refuse(op, ": the window's size is ", size, ", the stride ", stride, " and the dilation ", dilation,
             ", but each must be from 1 to ", most);
    }
    if (padding.before < 0 || padding.after < 0 || padding.before > most || padding.after > most) {
      refuse(op, ": the padding is ", Coord{padding.before, padding.after}, ", but must be from 0 to ", most);
    }
    const Index padded = length + padding.before + padding.after;
    return length == 0 || padded < reach() ? 0 : (padded - reach()) / stride + 1;
  }

  /// The same, and refuses a window that could lie wholly in the padding.
  Index pooled_length(const char* op, Index length) const {
    const Index outputs = output_length(op, length);
    if (padding.before >= reach() || padding.after >= reach()) {
      refuse(op, ": the padding is ", Coord{padding.before, padding.after}, ", but must be less than the window, ",
             reach());
    }
    return outputs;
  }

  Slide narrowed() const {
    return {static_cast<int>(size), static_cast<int>(stride), static_cast<int>(dilation),
            static_cast<int>(padding.before)};
  }
};

/// Which of a tensor's last axes an op has: one or two to slide along, and before them perhaps channels.
struct SlidingAxes {
  int spatial;
  bool has_channels;

  int count() const { return spatial + int{has_channels}; }

  /// Those axes of `t` as channels, rows and columns. At rank 4, a filter's, there are two axes of channels.
  template <int Rank, class T>
  auto of(const AnyTensor<T>& t) const {
    Coord<Rank> shape;
    Coord<Rank> strides;
    for (int i = Rank - 1, axis = t.rank(); i >= 0; --i) {
      const bool present = i == Rank - 1 || (i == Rank - 2 ? spatial == 2 : has_channels);
      axis -= int{present};
      shape[i] = present ? t.extent(axis) : 1;
      strides[i] = present ? t.stride(axis) : 0;
    }
    using L = std::conditional_t<Rank == 3, Strided<dyn, dyn, dyn>, Strided<dyn, dyn, dyn, dyn>>;
    return view(t.data(), L(shape, strides));
  }
};

template <class T, class Out, class Taps>
TEGEL_LAUNCHES void launch_slide_staged(Queue& q, const Sliding<T, Out, Taps>& work, Index planes) {
  using W = Computed<T>;
  using Kernel = SlideStaged;
  const int height = power_of_two_for(work.out.extent(1), 1, warp_size);
  const int width =
      power_of_two_for(ceil_div(work.out.extent(2), Kernel::run), warp_size / height, Kernel::threads / height);
  const Index part_rows = tegel::min(work.rows.size, height);
  const Index part_cols =
      tegel::min(round_up(work.cols.size, Kernel::step), (height == 1 ? 2048 : 256) / Index{sizeof(W)});
  const Grid grid{
      .blocks = {ceil_div(work.out.extent(2), width * Kernel::run), ceil_div(work.out.extent(1), height), planes},
      .threads = {width, height}};
  launch<LaunchOptions{.max_threads = Kernel::threads, .target = gpu_target}>(
      q, grid, Kernel{}, work, Shared<W, dyn, dyn>(height + part_rows - 1, width * Kernel::run + part_cols),
      Shared<W, dyn, dyn>(part_rows, part_cols));
}

/// Checks the output against `shape`, the one it needs, and runs the op. Channels fall into `groups` equal groups.
template <class T, class Out, class Taps>
TEGEL_LAUNCHES void run_sliding(Queue& q, const char* op, const Taps& taps, const AnyTensor<const T>& in,
                                const AnyTensor<Out>& out, const Dims& shape, SlidingAxes axes,
                                const SlideRequest& rows, const SlideRequest& cols, Index groups = 1) {
  static_assert(Floating<T> && Floating<Out>, "convolution and pooling need floating-point elements");
  if (out.shape() != shape) {
    refuse(op, ": the output has shape ", out.shape(), ", but needs ", shape, " for an input of ", in.shape());
  }
  demand_apart(op, out, "the input", in);
  if (out.size() == 0) return;
  const auto source = axes.of<3>(in);
  const auto target = axes.of<3>(out);
  Sliding<T, Out, Taps> work{
      taps, {}, source, target, rows.narrowed(), cols.narrowed(), source.extent(0) / groups, target.extent(0) / groups};
  for (int axis = 0; axis < in.rank() - axes.count(); ++axis) {
    work.images.add(in.extent(axis), {in.stride(axis), out.stride(axis)});
  }
  const Index planes = work.images.count() * target.extent(0);
  if constexpr (!arch::cpu_runs_real_threads) {
    if (q.device().kind == DeviceKind::cpu) {
      const Grid grid{.blocks = {ceil_div(target.extent(2), SlideStrips::length), target.extent(1), planes}};
      return launch<LaunchOptions{.target = Target::cpu}>(q, grid, SlideStrips{}, work);
    }
  }
  if constexpr (Taps::is_weighted) {
    const bool dense = rows.stride == 1 && cols.stride == 1 && rows.dilation == 1 && cols.dilation == 1;
    if (dense && cols.size > 1 && target.extent(2) >= 16) return launch_slide_staged(q, work, planes);
  }
  const Index part = ceil_div(target.extent(2), SlideDirect::parts);
  launch<LaunchOptions{.target = gpu_target}>(q, Grid::over(planes, target.extent(1), part), SlideDirect{}, work, part);
}

}  // namespace detail
}  // namespace TEGEL_NAMESPACE
