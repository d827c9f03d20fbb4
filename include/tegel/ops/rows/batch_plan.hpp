#pragma once

#include "tegel/ops/rows/batch_norm.hpp"
#include "tegel/ops/rows/plan.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

inline AnyOperand channels_last(const AnyOperand& t) {
  Dims shape, strides;
  for (int i = 0; i < t.rank(); ++i) {
    const int axis = i == 0 ? 0 : (i + 1 < t.rank() ? i + 1 : 1);
    shape.push_back(t.extent(axis)), strides.push_back(t.stride(axis));
  }
  return t.viewed(shape, strides);
}

TEGEL_PLAN void plan_batch_norm(Plan& plan, const AnyOperand& in, const MaybeOperand& weight, const MaybeOperand& bias,
                                const AnyOperand& out, const BatchNorm& norm) {
  const char* const op = "batch_norm";
  check_lines(plan, op, in, out);
  if (in.rank() < 2 || in.dtype != out.dtype)
    refuse(op, ": the input holds ", in.dtype, " in shape ", in.shape(), " and the output ", out.dtype,
           ", but they need one type and two axes or more");
  if (!norm.training && (!norm.mean || !norm.variance)) refuse(op, ": outside training it needs a mean and a variance");
  const Index channels = in.extent(1);
  const Dtype number = computed_dtype(in.dtype);
  const auto checked = [&](const char* name, const MaybeOperand& given, bool is_written) {
    if (!given) return Untyped<1>{};
    if (given->dtype != number || given->shape() != Dims(channels))
      refuse(op, ": ", name, " holds ", given->dtype, " in shape ", given->shape(), ", but needs ", number, " in ",
             Dims(channels));
    is_written ? plan.check_output(op, name, *given) : plan.check_input(op, name, *given);
    demand_apart(op, out, name, *given);
    if (is_written) demand_apart(op, *given, "the input", in);
    for (const MaybeOperand* other : {&weight, &bias, &norm.mean, &norm.variance}) {
      if (is_written && *other && other != &given)
        demand_apart(op, *given, "another of the channels' tensors", **other);
    }
    return given->last_axes<1>();
  };
  const ChannelValues given{checked("the weight", weight, false), checked("the bias", bias, false),
                            checked("the mean", norm.mean, norm.training),
                            checked("the variance", norm.variance, norm.training)};
  if (in.size() == 0 && channels > 0 && norm.training && (norm.mean || norm.variance))
    refuse(op, ": an empty batch has no mean and no variance");
  if (in.size() == 0) return;

  const bool are_last = !in.is_row_major() && channels_last(in).is_row_major();
  const AnyOperand values = row_major(plan, are_last ? channels_last(in) : in);
  const AnyOperand wanted = are_last ? channels_last(out) : out;
  const AnyOperand results = wanted.is_row_major() ? wanted : scratch_like(plan, wanted);
  const Index inner = are_last ? 1 : in.size() / in.extent(0) / channels;
  const Index outer = in.size() / channels / inner;
  const int run = inner * in.element_bytes % 16 == 0 && (values.address() | results.address()) % 16 == 0
                      ? 16 / in.element_bytes
                      : 1;
  if (channels * inner / run > INT32_MAX)
    refuse<LimitError>(op, ": one of the batch has ", channels * inner, " elements, but fewer than 2^31 are allowed");

  const bool goes_down = inner < 32 && outer > inner;
  const Index step = goes_down ? channels * inner : 1;
  Lines lines{values.data, values.data, {}, {step, step}, goes_down ? outer : inner, true, norm.epsilon};
  const Index each = norm.training ? outer * inner / lines.length : 0;
  if (each > 0) {
    const Index apart = goes_down ? 1 : channels * inner;
    lines.starts.add(channels, {inner, inner});
    lines.starts.add(each, {apart, apart});
    lines.pass = LinePass::summarize;
    add_passes_over(plan, {in.dtype, in.dtype, in.dtype, LineKind::norm}, lines);
  }
  void* const maps = plan.scratch(channels, 4 * Index{bytes_of(number)});
  plan.launch(map_channels(number), Grid{.blocks = channels}, lines, each, given, maps);
  plan.launch(apply_channel_maps(in.dtype, run), Grid::over(outer, channels * inner / run),
              static_cast<const void*>(values.data), results.data, channels * inner, Divisor(inner / run),
              static_cast<const void*>(maps));
  if (results.data != wanted.data) add_copy(plan, results, wanted);
}

}  // namespace TEGEL_NAMESPACE::ops::detail
