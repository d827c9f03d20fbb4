#pragma once

#include "tegel/plan/run.hpp"

// The geometry of a window, which convolution and pooling share.
namespace TEGEL_NAMESPACE::ops {

/// Elements added before and after each row: `{2, 0}`, or one number for both.
struct Padding {
  Index before = 0;
  Index after = 0;
  constexpr Padding() = default;
  constexpr Padding(Index both) : before(both), after(both) {}
  constexpr Padding(Index first, Index second) : before(first), after(second) {}
};

namespace detail {

/// A setting for the two axes of a plane: `{along_rows, along_cols}`, or one number for both.
template <class T>
struct PerAxis {
  T rows;
  T cols;
  constexpr PerAxis(Index both) : rows(both), cols(both) {}
  constexpr PerAxis(T first, T second) : rows(first), cols(second) {}
  constexpr T operator[](int axis) const { return axis == 0 ? rows : cols; }
};

/// The same for a volume: `{along_planes, along_rows, along_cols}`.
template <class T>
struct PerVolumeAxis {
  T planes;
  PerAxis<T> plane;
  constexpr PerVolumeAxis(Index all) : planes(all), plane(all) {}
  constexpr PerVolumeAxis(T first, T second, T third) : planes(first), plane(second, third) {}
  constexpr T operator[](int axis) const { return axis == 0 ? planes : plane[axis - 1]; }
};

/// A window along one axis, as a caller gives it.
struct SlideRequest {
  Index size = 1;
  Index stride = 1;
  Index dilation = 1;
  Padding padding{};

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
};

/// The outputs along each axis of `shape`, by one of `SlideRequest`'s two lengths, under a window of this `size`.
template <auto Length, int Rank, class Size, class Options>
Coord<Rank> slid_shape(const char* op, Coord<Rank> shape, const Size& size, const Options& options) {
  for (int axis = 0; axis < Rank; ++axis) {
    const SlideRequest window{size[axis], options.stride[axis], options.dilation[axis], options.padding[axis]};
    shape[axis] = (window.*Length)(op, shape[axis]);
  }
  return shape;
}

}  // namespace detail
}  // namespace TEGEL_NAMESPACE::ops
