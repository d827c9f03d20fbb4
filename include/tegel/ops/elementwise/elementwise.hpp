#pragma once

#include <optional>

#include "tegel/ops/elementwise/kernels.hpp"
#include "tegel/plan/run.hpp"

namespace TEGEL_NAMESPACE::ops {
namespace detail {

using MaybeOperand = std::optional<AnyOperand>;

/// `value` points at one element.
TEGEL_PLAN void plan_fill(Plan& plan, const AnyOperand& out, const void* value);
TEGEL_PLAN void plan_copy(Plan& plan, const AnyOperand& in, const AnyOperand& out);
TEGEL_PLAN void plan_leaky_relu(Plan& plan, const AnyOperand& in, const AnyOperand& out, double slope);

// For other ops' plans, whose operands are checked.
TEGEL_PLAN void add_copy(Plan& plan, const AnyOperand& in, const AnyOperand& out);
TEGEL_PLAN void add_zeros(Plan& plan, const AnyOperand& out);

/// Refuses an input and an output that differ in shape, or that overlap without being the same.
TEGEL_PLAN void check_alike(const Plan& plan, const char* op, const AnyOperand& in, const AnyOperand& out);
TEGEL_PLAN void demand_floating(const char* op, const char* name, const AnyOperand& operand);

/// A row-major tensor in scratch memory with the shape and type of `model`.
TEGEL_PLAN AnyOperand scratch_like(Plan& plan, const AnyOperand& model);

/// The same elements, where `axis` has changed places with the last.
inline AnyOperand with_last_axis(const AnyOperand& t, int axis) {
  Dims shape = t.shape();
  Dims strides = t.strides();
  std::swap(shape[axis], shape[t.rank() - 1]);
  std::swap(strides[axis], strides[t.rank() - 1]);
  return t.viewed(shape, strides);
}

/// The input itself, or a copy of its bytes where its address is no multiple of its elements' alignment. No C++ tensor
/// is like that, but weights that a framework maps from a file can start at any byte.
TEGEL_PLAN AnyOperand realigned(Plan& plan, const AnyOperand& in);

template <class T, class Out, MapRule Rule = MapRule::copy>
using MapKernels = Kernels<MapRuns<T, Out, static_cast<int>(Rule)>, MapRows<T, Out, static_cast<int>(Rule)>>;

}  // namespace detail

// These take tensors of any rank and strides. The output may be the input itself, but must not overlap it otherwise.

/// out = value, everywhere.
template <TensorLike Out>
TEGEL_LAUNCHES void fill(Queue& q, const Out& out, const typename Out::value_type& value) {
  using T = typename Out::value_type;
  kit::run_plan<detail::MapKernels<T, T, detail::MapRule::fill>>(q, "fill", kit::machine_of(q), [&](kit::Plan& plan) {
    detail::plan_fill(plan, kit::output_operand(out), &value);
  });
}

/// out = in, converted to out's element type.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void copy(Queue& q, const In& in, const Out& out) {
  kit::run_plan<detail::MapKernels<typename In::value_type, typename Out::value_type>>(
      q, "copy", kit::machine_of(q), [&](kit::Plan& plan) { detail::plan_copy(plan, in, kit::output_operand(out)); });
}

/// out = in > 0 ? in : slope * in.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void leaky_relu(Queue& q, const In& in, const Out& out, double slope = 0.01) {
  using T = typename In::value_type;
  static_assert(kit::Floating<T>, "leaky_relu needs floating-point elements");
  kit::run_plan<detail::MapKernels<T, typename Out::value_type, detail::MapRule::leaky_relu>>(
      q, "leaky_relu", kit::machine_of(q),
      [&](kit::Plan& plan) { detail::plan_leaky_relu(plan, in, kit::output_operand(out), slope); });
}

}  // namespace TEGEL_NAMESPACE::ops

#ifdef TEGEL_INLINE_PLANS
#include "tegel/ops/elementwise/plan.hpp"
#endif
