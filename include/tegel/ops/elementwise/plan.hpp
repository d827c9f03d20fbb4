#pragma once

#include "tegel/ops/elementwise/elementwise.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// For tensors with elements.
inline void add_map(Plan& plan, MapRule rule, const AnyOperand& in, const AnyOperand& out, const void* setting,
                    std::size_t setting_bytes) {
  MapArguments work{in.data, out.data, axes_in_memory_order(in, out, 1), 0, {}};
  const auto [length, steps] = work.rows.take_innermost();
  work.length = length;
  work.steps = steps;
  Grid grid{.blocks = ceil_div(out.size(), MapArguments::task)};
  if (!plan.machine.is_cpu) {
    const int run = MapArguments::run_for(in.element_bytes, out.element_bytes);
    work.lead = work.rows.count() == 1 ? out.address() / out.element_bytes % run : 0;
    work.runs = ceil_div(length + work.lead, run);
    grid = Grid{.blocks = ceil_div(work.rows.count() * work.runs, MapArguments::threads * MapArguments::runs_a_thread),
                .threads = MapArguments::threads};
  }
  const KernelTemplate& kernel = plan.machine.is_cpu ? map_rows : map_runs;
  plan.launch(kernel(in.dtype, out.dtype, rule), grid, work).append(setting, setting_bytes);
}

TEGEL_PLAN void add_copy(Plan& plan, const AnyOperand& in, const AnyOperand& out) {
  const Real unused;
  add_map(plan, MapRule::copy, in, out, &unused, sizeof unused);
}

TEGEL_PLAN void check_alike(const Plan& plan, const char* op, const AnyOperand& in, const AnyOperand& out) {
  plan.check_input(op, "the input", in);
  plan.check_output(op, "the output", out);
  if (in.shape() != out.shape())
    refuse(op, ": the output has shape ", out.shape(), ", but needs the input's, ", in.shape());
  demand_apart_or_in_place(op, out, in);
}

TEGEL_PLAN void demand_floating(const char* op, const char* name, const AnyOperand& operand) {
  if (!is_floating(operand.dtype))
    refuse(op, ": ", name, " holds ", operand.dtype, ", but needs floating-point elements");
}

TEGEL_PLAN AnyOperand scratch_like(Plan& plan, const AnyOperand& model) {
  AnyOperand like(AnyLayout(model.shape()), plan.scratch(model.size(), model.element_bytes), model.dtype);
  like.element_bytes = model.element_bytes;
  like.element_alignment = model.element_alignment;
  return like;
}

TEGEL_PLAN AnyOperand realigned(Plan& plan, const AnyOperand& in) {
  if (in.size() == 0 || in.address() % in.element_alignment == 0) return in;
  const Index before = -in.min_offset() * in.element_bytes;
  const AnyLayout span(Dims(before + (in.max_offset() + 1) * in.element_bytes));
  const AnyOperand bytes(span, static_cast<unsigned char*>(in.data) - before, Dtype::u8);
  const AnyOperand copied = scratch_like(plan, bytes);
  add_copy(plan, bytes, copied);
  return {in, static_cast<unsigned char*>(copied.data) + before, in.dtype};
}

TEGEL_PLAN void plan_fill(Plan& plan, const AnyOperand& out, const void* value) {
  plan.check_output("fill", "the output", out);
  if (out.size() > 0) add_map(plan, MapRule::fill, out, out, value, out.element_bytes);
}

TEGEL_PLAN void add_zeros(Plan& plan, const AnyOperand& out) {
  const double zero = 0;
  if (out.size() > 0) add_map(plan, MapRule::fill, out, out, &zero, out.element_bytes);
}

TEGEL_PLAN void plan_copy(Plan& plan, const AnyOperand& in, const AnyOperand& out) {
  check_alike(plan, "copy", in, out);
  if (out.size() > 0) add_copy(plan, realigned(plan, in), out);
}

TEGEL_PLAN void plan_leaky_relu(Plan& plan, const AnyOperand& in, const AnyOperand& out, double slope) {
  demand_floating("leaky_relu", "the input", in);
  check_alike(plan, "leaky_relu", in, out);
  const Real setting = slope;
  if (out.size() > 0) add_map(plan, MapRule::leaky_relu, realigned(plan, in), out, &setting, sizeof setting);
}

}  // namespace TEGEL_NAMESPACE::ops::detail
