#pragma once

#include "tegel/ops/rows/plan.hpp"
#include "tegel/ops/segments/plan.hpp"
#include "tegel/ops/training/streamed_norm_kernels.hpp"
#include "tegel/ops/training/training.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

struct Streaming {
  int lanes, count, stages, threads;
  /// Of rows, of which a block takes one at a time; and the blocks that run at once.
  Index groups, resident;
};

/// Tensors of one shape and type, as matrices whose rows have no gaps. Those that are no such matrix pass through
/// copies.
class RowMatrices {
 public:
  /// A row has the last `axes` axes, once axis `moved` has changed places with the last.
  RowMatrices(Plan& plan, const char* op, const AnyOperand& model, int axes, int moved = -1)
      : plan_(plan), op_(op), model_(model), first_(model.rank() - axes), moved_(moved) {
    demand_floating(op, "the input", model);
    const AnyOperand ordered = in_order(model);
    for (int axis = 0; axis < model.rank(); ++axis) (axis < first_ ? rows : length) *= ordered.extent(axis);
  }

  Index rows = 1;
  Index length = 1;

  Untyped<2> input(const char* name, const AnyOperand& given) {
    demand_alike(name, given);
    plan_.check_input(op_, name, given);
    inputs_.push_back(given);
    const AnyOperand ordered = realigned(plan_, in_order(given));
    return as_matrix(is_matrix(ordered) ? ordered : row_major(plan_, ordered));
  }

  /// It may be an input itself.
  Untyped<2> output(const char* name, const AnyOperand& given) {
    demand_alike(name, given);
    plan_.check_output(op_, name, given);
    for (const AnyOperand& in : inputs_) demand_apart_or_in_place(op_, given, in);
    for (const auto& earlier : outputs_) demand_apart(op_, in_order(given), "another output", earlier.second);
    const AnyOperand ordered = in_order(given);
    return as_matrix(outputs_.emplace_back(is_matrix(ordered) ? ordered : scratch_like(plan_, ordered), ordered).first);
  }

  int cols() const {
    if (plan_.machine.compiles_on_demand) return power_of_two_for(length, short_part, 8192);
    return length <= 3 * Index{short_part} ? short_part : long_part;
  }
  Index tiles() const { return length > 0 ? ceil_div(rows, rows_beside(cols())) : 0; }

  /// Whether all the matrices so far have rows that start at multiples of 16 bytes.
  bool are_aligned() const { return places_ % 16 == 0; }

  /// How a `StreamedRow` takes the matrices so far, if it can.
  std::optional<Streaming> streaming() const {
    const Index bytes = model_.element_bytes;
    if (!plan_.machine.compiles_on_demand || !are_aligned() || bytes < 2 || bytes > 4 || length * bytes % 16 != 0 ||
        length > 16384 || rows * length == 0)
      return {};
    int lanes = power_of_two_for(ceil_div(length, 16), 4, 512), count = 16;
    if (lanes > 4 && length <= 12 * lanes) lanes /= 2, count = 24;
    if (length > 8192) lanes = 512, count = static_cast<int>(round_up(ceil_div(length, lanes), 8));
    const int threads = streamed_threads(lanes, count), together = resident_threads(lanes, count);
    const Index stages = min((plan_.machine.shared_bytes - 3072) / (std::ssize(inputs_) * together * count * bytes), 4);
    if (stages < 2) return {};
    return Streaming{lanes,
                     count,
                     static_cast<int>(stages),
                     threads,
                     ceil_div(rows, threads / lanes),
                     Index{plan_.machine.compute_units} * (together / threads)};
  }

  /// Comes after the launch.
  void finish() const {
    for (const auto& [written, wanted] : outputs_) {
      if (written.data != wanted.data) add_copy(plan_, written, wanted);
    }
  }

 private:
  void demand_alike(const char* name, const AnyOperand& given) const {
    if (given.dtype != model_.dtype || given.shape() != model_.shape())
      refuse(op_, ": ", name, " holds ", given.dtype, " in shape ", given.shape(), ", but needs ", model_.dtype, " in ",
             model_.shape());
  }

  AnyOperand in_order(const AnyOperand& t) const { return moved_ < 0 ? t : with_last_axis(t, moved_); }

  bool is_matrix(const AnyLayout& t) const {
    if (t.size() == 0) return true;
    const std::pair<Index, Coord<2>> line = as_one_axis(t, t, first_, t.rank() - 1);
    return line.first > 0 && line.second[0] == 1 && as_one_axis(t, t, 0, first_ - 1).first > 0;
  }

  Untyped<2> as_matrix(const AnyOperand& t) {
    const Index pitch = t.size() > 0 && rows > 1 ? as_one_axis(t, t, 0, first_ - 1).second[0] : 0;
    places_ |= t.address() | pitch * t.element_bytes;
    return {t.data, {rows, length}, {pitch, 1}};
  }

  Plan& plan_;
  const char* op_;
  const AnyOperand& model_;
  int first_, moved_;
  Index places_ = 0;
  std::vector<AnyOperand> inputs_;
  /// What the kernel writes, and where that belongs.
  std::vector<std::pair<AnyOperand, AnyOperand>> outputs_;
};

TEGEL_PLAN void plan_activate(Plan& plan, Activation kind, const AnyOperand& in, const MaybeOperand& grad_out,
                              const AnyOperand& out) {
  RowMatrices all(plan, "activate", in, in.rank());
  const Untyped<2> values = all.input("the input", in);
  const Untyped<2> grads = grad_out ? all.input("the output's gradient", *grad_out) : Untyped<2>{};
  const Untyped<2> results = all.output("the output", out);
  plan.launch(activate_row(in.dtype, kind), Grid{.blocks = ceil_div(in.size(), activation_cols)}, values, grads,
              results);
  all.finish();
}

TEGEL_PLAN void plan_softmax_backward(Plan& plan, bool logarithmic, const AnyOperand& out, const AnyOperand& grad_out,
                                      const AnyOperand& grad_in, Index axis) {
  const char* const op = logarithmic ? "log_softmax_backward" : "softmax_backward";
  RowMatrices all(plan, op, out, 1, axis_position(op, axis, out.rank()));
  const Untyped<2> values = all.input("the output", out);
  const Untyped<2> grads = all.input("the output's gradient", grad_out);
  const Untyped<2> results = all.output("the input's gradient", grad_in);
  plan.launch(softmax_gradient(out.dtype, all.cols()), Grid{.blocks = all.tiles()}, values, grads, logarithmic,
              results);
  all.finish();
}

TEGEL_PLAN void plan_cross_entropy(Plan& plan, const AnyOperand& logits, const AnyOperand& labels,
                                   const AnyOperand& losses, const MaybeOperand& gradient,
                                   const CrossEntropy& options) {
  const char* const op = "cross_entropy";
  if (logits.rank() != 2 || logits.extent(1) == 0 || logits.dtype == Dtype::f64)
    refuse(op, ": the logits hold ", logits.dtype, " in shape ", logits.shape(),
           ", but need a matrix of floats or smaller ones, with at least one class");
  RowMatrices all(plan, op, logits, 1);
  const Integers numbers = checked_integers(plan, op, "the tensor of labels", labels, 1);
  const auto demand_line = [&](const char* name, const AnyOperand& given, Dtype dtype) {
    if (given.dtype != dtype || given.shape() != Dims(all.rows))
      refuse(op, ": the ", name, " hold ", given.dtype, " in shape ", given.shape(), ", but need ", dtype, " in ",
             Dims(all.rows));
    plan.check_input(op, name, given);
    if (&given != &losses) demand_apart(op, losses, name, given);
    if (gradient) demand_apart(op, *gradient, name, given);
  };
  demand_line("labels", labels, labels.dtype);
  demand_line("losses", losses, Dtype::f32);
  if (options.grad_losses) demand_line("grad_losses", *options.grad_losses, Dtype::f32);
  plan.check_output(op, "the losses", losses);
  demand_apart(op, losses, "the logits", logits);
  const Untyped<2> values = all.input("the logits", logits);
  const Untyped<2> results = gradient ? all.output("the gradient", *gradient) : Untyped<2>{};
  const Untyped<1> grad_losses =
      options.grad_losses ? realigned(plan, *options.grad_losses).last_axes<1>() : Untyped<1>{};
  if (all.rows == 0) return;
  const auto floats = [&] { return static_cast<float*>(plan.scratch(all.rows, sizeof(float))); };
  const LossWork work{values,   numbers,  options.ignore_index,  grad_losses,
                      floats(), floats(), losses.last_axes<1>(), results};
  Lines lines{values.data, gradient ? results.data : values.data, {}, {1, 1}, all.length};
  lines.starts.add(all.rows, {values.strides[0], (gradient ? results : values).strides[0]});
  lines.weight = work.weights;
  lines.pass = gradient ? LinePass::whole : LinePass::summarize;
  const Index bytes = all.length * logits.element_bytes;
  // Two blocks share a multiprocessor where their rows fit, so that one loads while the other meets.
  const int together = 2 * (bytes + 6144) <= plan.machine.shared_bytes ? 2 : 1;
  const Index room = (plan.machine.shared_bytes / together - 2048) / 4096 * 4096;
  if (plan.machine.compiles_on_demand && gradient && all.are_aligned() && all.rows >= plan.machine.compute_units &&
      bytes > plan.machine.shared_bytes / 4 && 4 * bytes <= 5 * room) {
    plan.launch(long_losses(logits.dtype), Grid{Index{plan.machine.compute_units} * together, 1024 / together}, work,
                Coord<1>(min(room, round_up(bytes, 16)) / logits.element_bytes));
    return all.finish();
  }
  plan.launch(pick_labels(logits.dtype), Grid::over(all.rows), work);
  add_passes_over(plan, {logits.dtype, logits.dtype, logits.dtype, LineKind::loss}, lines);
  plan.launch(finish_losses(logits.dtype), Grid::over(all.rows), work, lines);
  all.finish();
}

TEGEL_PLAN void plan_bias_backward(Plan& plan, Activation kind, const MaybeOperand& preactivation,
                                   const AnyOperand& grad_out, const MaybeOperand& grad_preactivation,
                                   const AnyOperand& grad_bias) {
  const char* const op = "linear_backward";
  if (grad_out.rank() != 2 || grad_bias.shape() != Dims(grad_out.extent(1)) || grad_bias.dtype != grad_out.dtype ||
      !grad_bias.is_row_major())
    refuse(op, ": the output's gradient has shape ", grad_out.shape(), " and the bias's ", grad_bias.shape(),
           ", but they must be (m, n) and (n), of one type");
  RowMatrices all(plan, op, grad_out, 1);
  const Untyped<2> terms = all.input("the output's gradient", grad_out);
  const Untyped<2> in = preactivation ? all.input("the preactivation", *preactivation) : Untyped<2>{};
  const Untyped<2> out = grad_preactivation ? all.output("its gradient", *grad_preactivation) : Untyped<2>{};
  plan.check_output(op, "the bias's gradient", grad_bias);
  if (all.length == 0) return;
  if (!preactivation || !grad_preactivation) kind = Activation::none;
  const Dtype number = computed_dtype(grad_out.dtype);
  const Index across = ceil_div(all.length, band_cols), down = ceil_div(max(all.rows, 1), band_rows(kind));
  const Index steps = min(ceil_div(down, max(3 * Index{plan.machine.compute_units} / across, 1)), 1024);
  const Index blocks = ceil_div(down, steps);
  const Untyped<2> totals{plan.scratch(blocks * all.length, bytes_of(number)), {blocks, all.length}, {all.length, 1}};
  plan.launch(sum_bands(grad_out.dtype, kind), Grid{.blocks = {across, blocks}}, terms, in, out, totals);
  all.finish();
  plan.launch(sum_rows(number, grad_out.dtype), Grid{.blocks = ceil_div(all.length, SumRows<float, float>::cols)},
              Array<Untyped<2>, 2>{{totals, {}}}, Array<void*, 2>{{grad_bias.data, nullptr}});
}

inline NormSettings settings_of(Plan& plan, bool centred, const NormOperands& in, const Norm& norm) {
  return {centred, norm.epsilon, in.weight ? row_major(plan, *in.weight).data : nullptr,
          in.bias ? row_major(plan, *in.bias).data : nullptr};
}

TEGEL_PLAN void plan_add_norm(Plan& plan, bool centred, const NormOperands& in, const AnyOperand& residual,
                              const AnyOperand& out, const AnyOperand& total, const Norm& norm, Activation kind) {
  const char* const op = centred ? "add_layer_norm" : "add_rms_norm";
  RowMatrices all(plan, op, in.values,
                  checked_norm_axes(plan, op, in.weight, in.bias, in.values, {&out, &total}, norm));
  const Untyped<2> values = all.input("the input", in.values);
  const Untyped<2> added = all.input("the residual", residual);
  const Untyped<2> results = all.output("the output", out);
  const Untyped<2> sums = all.output("the total", total);
  const NormSettings settings = settings_of(plan, centred, in, norm);
  const Dtype weight = in.weight ? in.weight->dtype : out.dtype;
  if (const std::optional<Streaming> s = all.streaming()) {
    plan.launch(streamed_add_norm(out.dtype, weight, s->lanes, s->count, s->stages, centred, kind),
                Grid{min(s->groups, s->resident), s->threads}, Array<Untyped<2>, 3>{{values, added, {}}}, settings,
                results, sums);
  } else {
    plan.launch(add_norm(out.dtype, weight, all.cols(), kind), Grid{.blocks = all.tiles()}, values, added, settings,
                results, sums);
  }
  all.finish();
}

TEGEL_PLAN void plan_norm_backward(Plan& plan, bool centred, const NormOperands& in, const AnyOperand& grad_out,
                                   const NormOperands& gradients, const Norm& norm, const MaybeOperand& grad_total) {
  const char* const op = centred ? "layer_norm_backward" : "rms_norm_backward";
  RowMatrices all(plan, op, in.values,
                  checked_norm_axes(plan, op, in.weight, std::nullopt, in.values, {&gradients.values}, norm));
  const Untyped<2> values = all.input("the input", in.values);
  const Untyped<2> grads = all.input("the output's gradient", grad_out);
  const Untyped<2> added = grad_total ? all.input("the total's gradient", *grad_total) : Untyped<2>{};
  const Untyped<2> results = all.output("the input's gradient", gradients.values);
  const Dtype weight = in.weight ? in.weight->dtype : in.values.dtype;
  const Dtype number = computed_dtype(in.values.dtype);
  // A block's sums are one chain, which must stay short. Otherwise the fewer blocks, the fewer sums there are to add.
  const std::optional<Streaming> s = all.streaming();
  const Index groups = s ? s->groups : all.tiles();
  const Index resident = s ? s->resident : Index{plan.machine.compute_units} * max(8192 / max(all.cols(), 2048), 1);
  const Index blocks = min(groups, resident * max(ceil_div(groups, 1024 * resident), 1));
  const Index partial_rows = s ? blocks : blocks * rows_beside(all.cols());
  const auto sums_for = [&](const char* name, const MaybeOperand& gradient) {
    if (!gradient) return Untyped<2>{};
    if (!in.weight || gradient->dtype != weight || gradient->shape() != in.weight->shape())
      refuse(op, ": ", name, " holds ", gradient->dtype, " in shape ", gradient->shape(),
             ", but needs the weight's type and shape");
    plan.check_output(op, name, *gradient);
    demand_apart(op, *gradient, "the input's gradient", gradients.values);
    return Untyped<2>{
        plan.scratch(partial_rows * all.length, bytes_of(number)), {partial_rows, all.length}, {all.length, 1}};
  };
  const NormResults written{results, sums_for("the weight's gradient", gradients.weight),
                            sums_for("the bias's gradient", gradients.bias)};
  if (gradients.weight && gradients.bias) demand_apart(op, *gradients.weight, "the bias's gradient", *gradients.bias);
  const NormSettings settings = settings_of(plan, centred, in, norm);
  if (s) {
    plan.launch(
        streamed_norm_gradient(in.values.dtype, weight, s->lanes, s->count, s->stages, centred, grad_total.has_value()),
        Grid{blocks, s->threads}, Array<Untyped<2>, 3>{{values, grads, added}}, settings, written);
  } else {
    plan.launch(norm_gradient(in.values.dtype, weight, all.cols()), Grid{.blocks = blocks}, values, grads, added,
                settings, written);
  }
  all.finish();

  Array<Untyped<2>, 2> terms{};
  Array<void*, 2> totals{};
  std::vector<std::pair<AnyOperand, AnyOperand>> targets;
  for (const MaybeOperand* wanted : {&gradients.weight, &gradients.bias}) {
    if (!*wanted || all.length == 0) continue;
    const AnyOperand total = (*wanted)->is_row_major() ? **wanted : scratch_like(plan, **wanted);
    terms[std::ssize(targets)] = wanted == &gradients.weight ? written.grad_weight : written.grad_bias;
    totals[std::ssize(targets)] = total.data;
    targets.emplace_back(total, **wanted);
  }
  if (targets.empty()) return;
  plan.launch(sum_rows(number, weight),
              Grid{.blocks = {ceil_div(all.length, SumRows<float, float>::cols), std::ssize(targets)}}, terms, totals);
  for (const auto& [total, wanted] : targets) {
    if (total.data != wanted.data) add_copy(plan, total, wanted);
  }
}

}  // namespace TEGEL_NAMESPACE::ops::detail
