// The ready operations that training and serving a model add to those of ops.cpp.
#include "operands.hpp"
#include "tegel/ops/matmul/cluster_kernel.hpp"
#include "tegel/ops/rows/plan.hpp"

namespace {

AnyOperand as_matrix(const char* name, const AnyOperand& t) {
  if (t.rank() == 0) ops::kit::refuse("linear: ", name, " needs at least one axis");
  Index rows = 1;
  for (int axis = 0; axis + 1 < t.rank(); ++axis) rows *= t.extent(axis);
  const auto [count, strides] = plans::as_one_axis(t, t, 0, t.size() > 0 ? t.rank() - 2 : -1);
  if (count == 0)
    ops::kit::refuse("linear: ", name, " has strides ", t.strides(),
                     ", but one stride must walk all its axes but the last");
  return t.viewed(Dims(rows, t.extent(-1)), Dims(strides[0], t.stride(-1)));
}

AnyOperand transposed_matrix(const AnyOperand& t) {
  return t.viewed(Dims(t.extent(1), t.extent(0)), Dims(t.stride(1), t.stride(0)));
}

/// `parts` has the axes (batch, position, 3, head, feature), and `out` all those but the third.
plans::AttentionOperands heads_of(const AnyOperand& parts, const AnyOperand& out) {
  if (parts.rank() != 5 || parts.extent(2) != 3 || out.rank() != 4)
    ops::kit::refuse("self_attention: the input has shape ", parts.shape(),
                     ", but needs (batch, position, 3, head, feature)");
  const auto heads = [](const AnyOperand& t, Index offset) {
    return t.viewed(Dims(t.extent(0), t.extent(-2), t.extent(1), t.extent(-1)),
                    Dims(t.stride(0), t.stride(-2), t.stride(1), t.stride(-1)), offset);
  };
  return {heads(parts, 0), heads(parts, parts.stride(2)), heads(parts, 2 * parts.stride(2)), heads(out, 0)};
}

/// Gives `ops::Fused` to each of a product's kernels that has an epilogue. Its bytes are alike for all its arguments.
void fuse(Plan& plan, ops::kit::Dtype dtype, int activation, const ops::Fused<float>& epilogue) {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    for (int i = 0; i < 5 * static_cast<int>(ops::kit::Dtype::other); ++i)
      all.push_back(
          tegel::detail::text("ops::Fused<", static_cast<ops::kit::Dtype>(i / 5), ", ops::Activation{", i % 5, "}>"));
    return all;
  }();
  for (tegel::detail::Step& step : plan.steps) {
    for (const auto* kernel : {&plans::warpgroup_matmul, &plans::tiled_matmul, &plans::vector_matmul,
                               &plans::direct_matmul, &plans::sum_splits, &plans::cluster_matmul}) {
      if (step.kernel.of != kernel) continue;
      step.kernel.last_argument = names.at(5 * static_cast<int>(dtype) + activation).c_str();
      step.state.resize(sizeof epilogue);
      std::memcpy(step.state.data(), &epilogue, sizeof epilogue);
    }
  }
}

}  // namespace

static void linear(Queue& q, In x, In weight, MaybeIn bias, MaybeIn residual, Out out, int activation, int precision,
                   bool checked) {
  run(q, "linear", checked, [&](Plan& plan) {
    Dims shape = x.shape();
    if (x.rank() > 0 && weight.rank() == 2) shape[x.rank() - 1] = weight.extent(0);
    if (weight.rank() != 2 || x.rank() == 0 || x.extent(-1) != weight.extent(1) || out.shape() != shape) {
      ops::kit::refuse("linear: x has shape ", x.shape(), ", the weight ", weight.shape(), " and out ", out.shape(),
                       ", but they must be (..., k), (n, k) and (..., n)");
    }
    const auto added = [&](const char* name, const AnyOperand& given, const Dims& needed) {
      if (given.dtype != out.dtype || given.shape() != needed)
        ops::kit::refuse("linear: ", name, " holds ", given.dtype, " in shape ", given.shape(), ", but needs ",
                         out.dtype, " in ", needed);
      ops::kit::demand_apart_or_in_place("linear", out, given);
      return as_matrix(name, plans::realigned(plan, given));
    };
    ops::Fused<float> epilogue;
    if (bias)
      epilogue.bias = added("the bias", *bias, Dims(weight.extent(0))).last_axes<1>().as<decltype(epilogue.bias)>();
    if (residual)
      epilogue.residual = added("the residual", *residual, shape).last_axes<2>().as<decltype(epilogue.residual)>();
    plans::plan_matmul(plan, as_matrix("x", x), transposed_matrix(weight), as_matrix("out", out),
                       {static_cast<tegel::Precision>(precision)});
    if (bias || residual || activation != 0) fuse(plan, out.dtype, activation, epilogue);
  });
}
TEGEL_EXPORT(linear, x, weight, bias, residual, out, activation, precision, checked);

/// For matrices. One call finds all three, since a call from Python takes as long as a small product.
static void linear_backward(Queue& q, In x, In weight, In of_out, MaybeOut of_x, MaybeOut of_weight, MaybeOut of_bias,
                            int precision, bool /*finds_x*/, bool /*finds_weight*/, bool /*finds_bias*/, bool checked) {
  run(q, "linear_backward", checked, [&](Plan& plan) {
    if (x.rank() != 2 || weight.rank() != 2 || of_out.rank() != 2)
      ops::kit::refuse("linear_backward: it needs matrices");
    const plans::MatmulRequest request{static_cast<tegel::Precision>(precision)};
    if (of_x) plans::plan_matmul(plan, of_out, weight, *of_x, request);
    if (of_weight && of_weight->stride(0) == 1) {
      plans::plan_matmul(plan, transposed_matrix(x), of_out, transposed_matrix(*of_weight), request);
    } else if (of_weight) {
      plans::plan_matmul(plan, transposed_matrix(of_out), x, *of_weight, request);
    }
    if (of_bias) plans::plan_sum_rows(plan, of_out, *of_bias);
  });
}
TEGEL_EXPORT(linear_backward, x, weight, of_out, of_x, of_weight, of_bias, precision, finds_x, finds_weight, finds_bias,
             checked);

static void activate(Queue& q, In x, MaybeIn of_out, Out out, int kind, bool checked) {
  run(q, "activate", checked,
      [&](Plan& plan) { plans::plan_activate(plan, static_cast<ops::Activation>(kind), x, of_out, out); });
}
TEGEL_EXPORT(activate, x, of_out, out, kind, checked);

static void masked_attention(Queue& q, In query, In key, In value, MaybeIn bias, MaybeIn query_lengths,
                             MaybeIn key_lengths, MaybeIn query_starts, MaybeIn key_starts, MaybeIn pages, Out out,
                             MaybeOut log_sum_exp, bool causal, std::optional<double> scale, bool aligns_ends,
                             std::optional<Index> before, std::optional<Index> after, bool checked) {
  const ops::AttentionMask mask{aligns_ends, before,       after,      bias,  query_lengths,
                                key_lengths, query_starts, key_starts, pages, log_sum_exp};
  run(q, "attention", checked, [&](Plan& plan) {
    plans::plan_masked_attention(plan, {query, key, value, out}, {causal, scale}, mask);
  });
}
TEGEL_EXPORT(masked_attention, query, key, value, bias, query_lengths, key_lengths, query_starts, key_starts, pages,
             out, log_sum_exp, causal, scale, aligns_ends, before, after, checked);

static void attention_backward(Queue& q, In query, In key, In value, MaybeIn bias, MaybeIn query_lengths,
                               MaybeIn key_lengths, MaybeIn query_starts, MaybeIn key_starts, MaybeIn pages, In out,
                               In log_sum_exp, In of_out, MaybeIn of_log_sum_exp, Out of_query, Out of_key,
                               Out of_value, MaybeOut of_bias, bool causal, std::optional<double> scale,
                               bool aligns_ends, std::optional<Index> before, std::optional<Index> after,
                               bool deterministic, bool /*finds_bias*/, bool checked) {
  const ops::AttentionMask mask{aligns_ends, before,       after,      bias,  query_lengths,
                                key_lengths, query_starts, key_starts, pages, log_sum_exp};
  run(q, "attention_backward", checked, [&](Plan& plan) {
    plans::plan_attention_backward(plan, {query, key, value, out}, {of_query, of_key, of_value, of_out}, of_bias,
                                   of_log_sum_exp, {causal, scale}, mask, deterministic);
  });
}
TEGEL_EXPORT(attention_backward, query, key, value, bias, query_lengths, key_lengths, query_starts, key_starts, pages,
             out, log_sum_exp, of_out, of_log_sum_exp, of_query, of_key, of_value, of_bias, causal, scale, aligns_ends,
             before, after, deterministic, finds_bias, checked);

static void self_attention(Queue& q, In parts, Out out, Out log_sum_exp, bool causal, std::optional<double> scale,
                           bool checked) {
  run(q, "self_attention", checked, [&](Plan& plan) {
    plans::plan_masked_attention(plan, heads_of(parts, out), {causal, scale}, {.log_sum_exp = log_sum_exp});
  });
}
TEGEL_EXPORT(self_attention, parts, out, log_sum_exp, causal, scale, checked);

static void self_attention_backward(Queue& q, In parts, In out, In log_sum_exp, In of_out, MaybeIn of_log_sum_exp,
                                    Out of_parts, bool causal, std::optional<double> scale, bool deterministic,
                                    bool checked) {
  run(q, "self_attention_backward", checked, [&](Plan& plan) {
    plans::plan_attention_backward(plan, heads_of(parts, out), heads_of(of_parts, of_out), {}, of_log_sum_exp,
                                   {causal, scale}, {.log_sum_exp = log_sum_exp}, deterministic);
  });
}
TEGEL_EXPORT(self_attention_backward, parts, out, log_sum_exp, of_out, of_log_sum_exp, of_parts, causal, scale,
             deterministic, checked);

static void softmax_backward(Queue& q, In out, In of_out, Out of_x, Index axis, bool is_log, bool checked) {
  run(q, "softmax_backward", checked,
      [&](Plan& plan) { plans::plan_softmax_backward(plan, is_log, out, of_out, of_x, axis); });
}
TEGEL_EXPORT(softmax_backward, out, of_out, of_x, axis, is_log, checked);

static void add_norm(Queue& q, In x, In residual, MaybeIn weight, MaybeIn bias, Out out, Out total,
                     std::optional<Index> axes, double epsilon, bool centred, int activation, bool checked) {
  run(q, "add_norm", checked, [&](Plan& plan) {
    plans::plan_add_norm(plan, centred, {x, weight, bias}, residual, out, total, {axes, epsilon},
                         static_cast<ops::Activation>(activation));
  });
}
TEGEL_EXPORT(add_norm, x, residual, weight, bias, out, total, axes, epsilon, centred, activation, checked);

static void norm_backward(Queue& q, In x, MaybeIn weight, In of_out, MaybeIn of_total, Out of_x, MaybeOut of_weight,
                          MaybeOut of_bias, std::optional<Index> axes, double epsilon, bool centred, bool checked) {
  run(q, "norm_backward", checked, [&](Plan& plan) {
    plans::plan_norm_backward(plan, centred, {x, weight, {}}, of_out, {of_x, of_weight, of_bias}, {axes, epsilon},
                              of_total);
  });
}
TEGEL_EXPORT(norm_backward, x, weight, of_out, of_total, of_x, of_weight, of_bias, axes, epsilon, centred, checked);

static void cross_entropy(Queue& q, In logits, In labels, MaybeIn factors, Out out, MaybeOut gradient,
                          Index ignore_index, bool checked) {
  run(q, "cross_entropy", checked, [&](Plan& plan) {
    plans::plan_cross_entropy(plan, logits, labels, out, gradient, {ignore_index, factors});
  });
}
TEGEL_EXPORT(cross_entropy, logits, labels, factors, out, gradient, ignore_index, checked);

/// `slopes` gets the gradient of the logits, in rows that zeros fill up.
static void linear_cross_entropy(Queue& q, In x, In weight, In labels, Out out, Out slopes, Index ignore_index,
                                 bool checked) {
  run(q, "linear_cross_entropy", checked, [&](Plan& plan) {
    if (x.rank() != 2 || weight.rank() != 2 || x.extent(1) != weight.extent(1) || slopes.rank() != 2 ||
        slopes.extent(1) < weight.extent(0)) {
      ops::kit::refuse("linear_cross_entropy: x has shape ", x.shape(), " and the weight ", weight.shape(),
                       ", but they must be (..., k) and (classes, k)");
    }
    const auto columns = [](const AnyOperand& t, Index first, Index end) {
      return t.viewed(Dims(t.extent(0), end - first), t.strides(), first * t.stride(1));
    };
    // Rows that end within 16 bytes are stored slowly, so the last few classes have a product of their own.
    const Index classes = weight.extent(0), most = classes > 1024 ? classes / 8 * 8 : classes;
    const AnyOperand turned = transposed_matrix(weight);
    plans::plan_matmul(plan, x, columns(turned, 0, most), columns(slopes, 0, most), {});
    if (most < classes) plans::plan_matmul(plan, x, columns(turned, most, classes), columns(slopes, most, classes), {});
    plans::add_zeros(plan, columns(slopes, classes, slopes.extent(1)));
    plans::plan_cross_entropy(plan, columns(slopes, 0, classes), labels, out, columns(slopes, 0, classes),
                              {ignore_index});
  });
}
TEGEL_EXPORT(linear_cross_entropy, x, weight, labels, out, slopes, ignore_index, checked);

static void grouped_matmul(Queue& q, In a, In b, In sizes, Out out, bool checked) {
  run(q, "grouped_matmul", checked, [&](Plan& plan) { plans::plan_grouped_matmul(plan, a, b, sizes, out, false); });
}
TEGEL_EXPORT(grouped_matmul, a, b, sizes, out, checked);

static void grouped_matmul_backward(Queue& q, In a, In of_out, In sizes, Out of_b, bool checked) {
  run(q, "grouped_matmul_backward", checked,
      [&](Plan& plan) { plans::plan_grouped_matmul(plan, a, of_b, sizes, of_out, true); });
}
TEGEL_EXPORT(grouped_matmul_backward, a, of_out, sizes, of_b, checked);

static void quantize(Queue& q, In weight, Out packed, Out scales, int /*bits*/, Index group, bool checked) {
  run(q, "quantize", checked, [&](Plan& plan) { plans::plan_packing(plan, weight, packed, scales, group, false); });
}
TEGEL_EXPORT(quantize, weight, packed, scales, bits, group, checked);

static void dequantize(Queue& q, In packed, In scales, Out out, Index /*length*/, Index group, bool checked) {
  run(q, "dequantize", checked, [&](Plan& plan) { plans::plan_packing(plan, out, packed, scales, group, true); });
}
TEGEL_EXPORT(dequantize, packed, scales, out, length, group, checked);

static void quantized_linear(Queue& q, In x, In packed, In scales, Out out, Index group, bool checked) {
  run(q, "quantized_linear", checked, [&](Plan& plan) {
    plans::plan_quantized_linear(plan, as_matrix("x", x), packed, scales, as_matrix("out", out), group);
  });
}
TEGEL_EXPORT(quantized_linear, x, packed, scales, out, group, checked);
