#pragma once

#include "tegel/ops/axes.hpp"
#include "tegel/ops/elementwise.hpp"
#include "tegel/ops/transpose_kernels.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// Copies by tiles, and returns true, where the two tensors are fastest along different axes that both fill a tile's
/// width well enough.
template <class T, class Out>
TEGEL_LAUNCHES bool copy_by_tiles(Queue& q, const AnyTensor<const T>& in, const AnyTensor<Out>& out) {
  Index extents[max_rank] = {};
  Coord<2> strides[max_rank];
  int count = 0;
  int across = 0;
  for (Batches<2> rest = axes_in_memory_order(in.layout(), out.layout(), 1); rest.count() > 1; ++count) {
    const std::pair<Index, Coord<2>> axis = rest.take_innermost();
    extents[count] = axis.first;
    strides[count] = axis.second;
    if (axis.second[0] != 0 && stride_length(axis.second[0]) < stride_length(strides[across][0])) across = count;
  }
  if (across == 0 || extents[0] < 8 || extents[across] < 8) return false;

  using Staged = TransposeStaged<T, Out>;
  const Coord<2> shape{extents[0], extents[across]};
  Planes<T, Out> planes{{},
                        view(in.data(), Strided<dyn, dyn>(shape, {strides[0][0], strides[across][0]})),
                        view(out.data(), Strided<dyn, dyn>(shape, {strides[0][1], strides[across][1]})),
                        strides[across][0] == 1 && strides[0][1] == 1};
  planes.has_runs &= planes.in.alignment() >= Staged::run * int{sizeof(T)};
  planes.has_runs &= planes.out.alignment() >= Staged::run * int{sizeof(Out)};
  for (int axis = count - 1; axis > 0; --axis) {
    if (axis == across) continue;
    planes.starts.add(extents[axis], strides[axis]);
    planes.has_runs &= (strides[axis][0] | strides[axis][1]) % Staged::run == 0;
  }
  const auto tiles = [&](Index rows, Index cols) {
    return Counts(ceil_div(shape[0], rows), ceil_div(shape[1], cols), planes.starts.count());
  };
  if constexpr (!arch::cpu_runs_real_threads) {
    using Direct = TransposeDirect<T, Out>;
    if (q.device().kind == DeviceKind::cpu) {
      launch<LaunchOptions{.target = Target::cpu}>(q, Grid{.blocks = tiles(Direct::rows, Direct::cols)}, Direct{},
                                                   planes);
      return true;
    }
  }
  launch<LaunchOptions{.max_threads = Staged::threads, .target = gpu_target}>(
      q, Grid{.blocks = tiles(Staged::side, Staged::side), .threads = Staged::threads}, Staged{}, planes);
  return true;
}

template <class T, class Out>
TEGEL_LAUNCHES void permute_checked(Queue& q, const char* op, const AnyTensor<const T>& in, const AnyTensor<Out>& out,
                                    const Dims& axes) {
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
  const AnyTensor<const T> source = view(in.data(), shape, strides);
  if (!is_in_place(source, out)) demand_apart(op, out, "the input", source);
  if (out.size() == 0) return;
  if constexpr (sizeof(T) <= 16 && std::is_default_constructible_v<T>) {
    if (copy_by_tiles(q, source, out)) return;
  }
  ops::copy(q, source, out);
}

}  // namespace detail

// These take any strides and any trivially copyable elements, which they convert to the output's type. The output must
// not overlap the input.
namespace ops {

/// Axis i of `out` is axis `axes[i]` of `in`. A negative axis counts from the end.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void permute(Queue& q, const In& in, const Out& out, const Dims& axes) {
  detail::permute_checked(q, "permute", detail::input_of(q, "permute", "the input", in),
                          detail::output_of(q, "permute", "the output", out), axes);
}

/// `in` with two axes swapped: by default the last two.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void transpose(Queue& q, const In& in, const Out& out, Index first = -2, Index second = -1) {
  const auto source = detail::input_of(q, "transpose", "the input", in);
  Dims axes;
  for (int axis = 0; axis < source.rank(); ++axis) axes.push_back(axis);
  const int a = detail::axis_position("transpose", first, source.rank());
  const int b = detail::axis_position("transpose", second, source.rank());
  std::swap(axes[a], axes[b]);
  detail::permute_checked(q, "transpose", source, detail::output_of(q, "transpose", "the output", out), axes);
}

}  // namespace ops
}  // namespace TEGEL_NAMESPACE
