// The ready operations, with their options spread out as ops.py passes them. They take any dtype, rank and strides.
#include "operands.hpp"

namespace {

/// A number whose type only another argument tells.
struct AnyNumber {
  const exported::Value* value;
  static AnyNumber from(const exported::Value& given) { return {&given}; }

  /// The bytes of the number as an element, refused where it does not fit.
  template <class... Types>
  std::uint64_t as(ops::kit::Dtype dtype) const {
    std::uint64_t bits = 0;
    const auto store = [&](auto element) { std::memcpy(&bits, &element, sizeof element); };
    ((ops::kit::dtype_of<Types> == dtype ? store(exported::to_parameter<Types>(*value)) : void()), ...);
    return bits;
  }
};

/// The settings that pooling and convolution share. `padding` has before and after for the rows, then for the columns.
template <class Options>
Options over_planes(Options options, const Dims& stride, const Dims& padding, const Dims& dilation) {
  options.stride = {stride[0], stride[1]};
  options.padding = {{padding[0], padding[1]}, {padding[2], padding[3]}};
  options.dilation = {dilation[0], dilation[1]};
  return options;
}

}  // namespace

static void fill(Queue& q, Out out, AnyNumber value, bool checked) {
  const std::uint64_t bits = tegel::detail::about(
      [&] {
        return value.as<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t,
                        std::uint32_t, std::uint64_t, tegel::f16, float, double, tegel::bf16, tegel::e4m3, tegel::e5m2>(
            out.dtype);
      },
      "argument 'value'");
  run(q, "fill", checked, [&](Plan& plan) { plans::plan_fill(plan, out, &bits); });
}
TEGEL_EXPORT(fill, out, value, checked);

static void copy(Queue& q, In x, Out out, bool checked) {
  run(q, "copy", checked, [&](Plan& plan) { plans::plan_copy(plan, x, out); });
}
TEGEL_EXPORT(copy, x, out, checked);

static void leaky_relu(Queue& q, In x, Out out, double slope, bool checked) {
  run(q, "leaky_relu", checked, [&](Plan& plan) { plans::plan_leaky_relu(plan, x, out, slope); });
}
TEGEL_EXPORT(leaky_relu, x, out, slope, checked);

static void matmul(Queue& q, In a, In b, Out out, int precision, bool checked) {
  const plans::MatmulRequest request{static_cast<tegel::Precision>(precision)};
  run(q, "matmul", checked, [&](Plan& plan) { plans::plan_matmul(plan, a, b, out, request); });
}
TEGEL_EXPORT(matmul, a, b, out, precision, checked);

static void scaled_matmul(Queue& q, In a, In a_scales, In b, In b_scales, Out out, bool checked) {
  run(q, "scaled_matmul", checked, [&](Plan& plan) { plans::plan_scaled_matmul(plan, a, a_scales, b, b_scales, out); });
}
TEGEL_EXPORT(scaled_matmul, a, a_scales, b, b_scales, out, checked);

static void attention(Queue& q, In query, In key, In value, Out out, bool causal, std::optional<double> scale,
                      bool checked) {
  run(q, "attention", checked, [&](Plan& plan) {
    plans::plan_attention(plan, query, key, value, out, {causal, scale});
  });
}
TEGEL_EXPORT(attention, query, key, value, out, causal, scale, checked);

static void pool1d(Queue& q, In x, Out out, Index size, Index stride, Dims padding, Index dilation, int kind,
                   bool checked) {
  const ops::Pool1d pool{size, stride, {padding[0], padding[1]}, static_cast<ops::PoolKind>(kind), dilation};
  run(q, "pool1d", checked, [&](Plan& plan) { plans::plan_pool1d(plan, x, out, pool); });
}
TEGEL_EXPORT(pool1d, x, out, size, stride, padding, dilation, kind, checked);

static void pool2d(Queue& q, In x, Out out, Dims size, Dims stride, Dims padding, Dims dilation, int kind,
                   bool checked) {
  const ops::Pool2d pool = over_planes(
      ops::Pool2d{.size = {size[0], size[1]}, .kind = static_cast<ops::PoolKind>(kind)}, stride, padding, dilation);
  run(q, "pool2d", checked, [&](Plan& plan) { plans::plan_pool2d(plan, x, out, pool); });
}
TEGEL_EXPORT(pool2d, x, out, size, stride, padding, dilation, kind, checked);

static void conv1d(Queue& q, In x, In weight, Out out, Index stride, Dims padding, Index dilation, Index groups,
                   bool checked) {
  const ops::Conv1d conv{stride, {padding[0], padding[1]}, dilation, groups};
  run(q, "conv1d", checked, [&](Plan& plan) { plans::plan_conv1d(plan, x, weight, out, conv); });
}
TEGEL_EXPORT(conv1d, x, weight, out, stride, padding, dilation, groups, checked);

static void conv2d(Queue& q, In x, In weight, Out out, Dims stride, Dims padding, Dims dilation, Index groups,
                   bool checked) {
  const ops::Conv2d conv = over_planes(ops::Conv2d{.groups = groups}, stride, padding, dilation);
  run(q, "conv2d", checked, [&](Plan& plan) { plans::plan_conv2d(plan, x, weight, out, conv); });
}
TEGEL_EXPORT(conv2d, x, weight, out, stride, padding, dilation, groups, checked);

static void softmax(Queue& q, In x, Out out, Index axis, bool checked) {
  run(q, "softmax", checked,
      [&](Plan& plan) { plans::plan_softmax(plan, "softmax", plans::LineKind::softmax, x, out, axis); });
}
TEGEL_EXPORT(softmax, x, out, axis, checked);

static void log_softmax(Queue& q, In x, Out out, Index axis, bool checked) {
  run(q, "log_softmax", checked,
      [&](Plan& plan) { plans::plan_softmax(plan, "log_softmax", plans::LineKind::log_softmax, x, out, axis); });
}
TEGEL_EXPORT(log_softmax, x, out, axis, checked);

static void layer_norm(Queue& q, In x, std::optional<In> weight, std::optional<In> bias, Out out,
                       std::optional<Index> axes, double epsilon, bool checked) {
  run(q, "layer_norm", checked, [&](Plan& plan) {
    plans::plan_norm(plan, "layer_norm", true, x, weight, bias, out, {axes, epsilon});
  });
}
TEGEL_EXPORT(layer_norm, x, weight, bias, out, axes, epsilon, checked);

static void rms_norm(Queue& q, In x, std::optional<In> weight, Out out, std::optional<Index> axes, double epsilon,
                     bool checked) {
  run(q, "rms_norm", checked, [&](Plan& plan) {
    plans::plan_norm(plan, "rms_norm", false, x, weight, std::nullopt, out, {axes, epsilon});
  });
}
TEGEL_EXPORT(rms_norm, x, weight, out, axes, epsilon, checked);

static void transpose(Queue& q, In x, Out out, Index first, Index second, bool checked) {
  run(q, "transpose", checked, [&](Plan& plan) { plans::plan_transpose(plan, x, out, first, second); });
}
TEGEL_EXPORT(transpose, x, out, first, second, checked);

static void permute(Queue& q, In x, Out out, Dims axes, bool checked) {
  run(q, "permute", checked, [&](Plan& plan) { plans::plan_permute(plan, "permute", x, out, axes); });
}
TEGEL_EXPORT(permute, x, out, axes, checked);
