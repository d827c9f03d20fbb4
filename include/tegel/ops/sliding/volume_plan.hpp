#pragma once

#include "tegel/ops/sliding/conv_plan.hpp"
#include "tegel/ops/sliding/volumes.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

inline Dims with_volume(Dims shape, const Coord<3>& volume) {
  for (int axis = 0; axis < 3; ++axis) shape[shape.size() - 3 + axis] = volume[axis];
  return shape;
}

/// Each plane is pooled first, and then the results along the planes.
TEGEL_PLAN void plan_pool3d(Plan& plan, const AnyOperand& in, const AnyOperand& out, const Pool3d& pool) {
  check_sliding(plan, "pool3d", in, out);
  if (in.rank() < 3) refuse("pool3d: the input has shape ", in.shape(), ", but needs at least three axes");
  const Coord<3> volume = pool.output_shape(in.last_axes<3>().shape);
  demand_output("pool3d", in, out, with_volume(in.shape(), volume));
  if (out.size() == 0) return;
  const auto along = [&](int axis) {
    return SlideRequest{pool.size[axis], pool.stride[axis], pool.dilation[axis], pool.padding[axis]};
  };
  const auto with_cols = [&](Index cols) { return with_volume(in.shape(), {in.extent(-3), volume[1], cols}); };
  const AnyOperand padded =
      scratch_like(plan, {AnyLayout(with_cols(round_up(volume[2], PoolTile::run))), nullptr, computed_dtype(in.dtype)});
  const AnyOperand between = padded.viewed(with_cols(volume[2]), padded.strides());
  add_pooling(plan, in, between, 2, along(1), along(2), pool.kind);
  Dims axes;
  for (int axis = 0; axis < in.rank(); ++axis) axes.push_back(axis);
  std::swap(axes[in.rank() - 3], axes[in.rank() - 2]);
  add_pooling(plan, in_order(between, axes), in_order(out, axes), 2, along(0), {}, pool.kind);
}

/// The planes of the output are the images of a convolution over two axes, whose channels are the planes under the
/// filter. It takes one volume at a time.
TEGEL_PLAN void plan_conv3d(Plan& plan, const AnyOperand& in, const AnyOperand& filter, const AnyOperand& out,
                            const Conv3d& conv) {
  const Dims shape = checked_channels(plan, "conv3d", 3, in, filter, out, conv.groups);
  demand_output("conv3d", in, out,
                with_volume(shape, conv.output_shape(in.last_axes<3>().shape, filter.last_axes<3>().shape)));
  if (out.size() == 0) return;
  const int own = filter.rank() == 3 ? 3 : 4;
  const auto volume_of = [&](const AnyOperand& t, Index offset) {
    return t.viewed(Dims(own == 4 ? t.extent(-4) : 1, t.extent(-3), t.extent(-2), t.extent(-1)),
                    Dims(own == 4 ? t.stride(-4) : 0, t.stride(-3), t.stride(-2), t.stride(-1)), offset);
  };
  const AnyOperand values = realigned(plan, in);
  Batches<2> volumes;
  for (int axis = 0; axis < in.rank() - own; ++axis) volumes.add(in.extent(axis), {in.stride(axis), out.stride(axis)});

  const Coord<5> taps = filter.last_axes<5>().shape;
  const AnyOperand packed = filter.is_row_major() ? filter : scratch_like(plan, filter);
  if (filter.size() > 0 && packed.data != filter.data) add_copy(plan, realigned(plan, filter), packed);
  const Dims merged(taps[0], taps[1] * taps[2], taps[3], taps[4]);
  const AnyOperand filters = packed.viewed(merged, AnyLayout(merged).strides());

  const Padding padding = conv.padding[0];
  const bool pads = padding.before + padding.after > 0;
  const Index channels = volume_of(in, 0).extent(0), planes = in.extent(-3), rows = in.extent(-2), cols = in.extent(-1);
  const Index images = out.extent(-3);
  const auto scratch = [&](const Dims& extents, bool is_needed) {
    return is_needed ? scratch_like(plan, {AnyLayout(extents), nullptr, in.dtype}) : in;
  };
  const AnyOperand padded = scratch(Dims(channels, planes + padding.before + padding.after, rows, cols), pads);
  for (const Coord<2>& zeros : {Coord<2>{0, padding.before}, Coord<2>{padding.before + planes, padding.after}}) {
    if (zeros[1] > 0)
      add_zeros(plan,
                padded.viewed(Dims(channels, zeros[1], rows, cols), padded.strides(), zeros[0] * padded.stride(1)));
  }
  // Channels and taps become one axis in a copy. Tensor cores want it last in memory.
  const Index depth = channels * taps[2];
  const bool goes_last = plan.machine.has_mma_async && in.element_bytes == 2;
  const AnyOperand unfolded =
      scratch(goes_last ? Dims(images, rows, cols, depth) : Dims(images, depth, rows, cols), channels != 1);
  for (Index number = 0; number < volumes.count(); ++number) {
    AnyOperand volume = volume_of(values, volumes.offsets(number)[0]);
    if (pads && volume.size() > 0)
      add_copy(plan, volume, padded.viewed(volume.shape(), padded.strides(), padding.before * padded.stride(1)));
    if (pads) volume = padded;
    const Index step = volume.stride(1);
    const AnyOperand windows = volume.viewed(
        Dims(images, channels, taps[2], rows, cols),
        Dims(step * conv.stride[0], volume.stride(0), step * conv.dilation[0], volume.stride(2), volume.stride(3)));
    AnyOperand input = in_order(windows, {0, 2, 3, 4});
    if (channels != 1) {
      input = goes_last ? in_order(unfolded, {0, 3, 1, 2}) : unfolded;
      const Dims apart(input.stride(0), taps[2] * input.stride(1), input.stride(1), input.stride(2), input.stride(3));
      if (input.size() > 0) add_permuted_copy(plan, windows, input.viewed(windows.shape(), apart));
    }
    add_conv(plan, {2, true}, input, filters, in_order(volume_of(out, volumes.offsets(number)[1]), {1, 0, 2, 3}),
             {conv.stride.plane, conv.padding.plane, conv.dilation.plane, conv.groups});
  }
}

}  // namespace TEGEL_NAMESPACE::ops::detail
