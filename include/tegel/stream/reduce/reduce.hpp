#pragma once

#include "tegel/stream/map.hpp"
#include "tegel/stream/reduce/cuts.hpp"

namespace TEGEL_NAMESPACE {
namespace detail::streams {

/// Checks a reduction, and sends its operands on their routes. `axes` is null for all of them.
[[gnu::noinline]] inline Lines plan_reduction(bool on_cpu, const char* op, const Operands& inputs,
                                              const Operands& written, Operand& out, const Along* axes) {
  const Dims shape = inputs.shape();
  const unsigned chosen = axes != nullptr ? axes->bits(op, shape) : ~0U;
  const auto is_chosen = [&](Index axis) { return (chosen >> axis & 1U) != 0; };
  Dims without;
  Dims with_ones = shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (is_chosen(axis)) with_ones[axis] = 1;
    if (!is_chosen(axis)) without.push_back(shape[axis]);
  }
  const Dims given = out.layout.shape();
  if (given != without && given != with_ones && (without.size() > 0 || out.layout.size() != 1)) {
    refuse(op, ": the output has shape ", given, ", but an input of shape ", shape, " needs ", without, " or ",
           with_ones);
  }
  written.demand_writable(inputs, false);
  if (given != with_ones) {
    Dims strides;
    for (int axis = 0, kept = 0; axis < shape.size(); ++axis) {
      strides.push_back(is_chosen(axis) ? 0 : out.layout.stride(kept++));
    }
    out.layout = AnyLayout(with_ones, strides);
  }
  Route route(shape);
  const Lines lines = order_for_lines(route, inputs.memory_order(shape), chosen, on_cpu ? 8 : 2);
  inputs.follow(route);
  route.end = with_ones;
  out.follow(route);
  return lines;
}

template <class In, class M, class Out>
TEGEL_LAUNCHES void reduce_lines(Queue& q, const In& in, const M& monoid, const Leaf<Out>& out, Lines lines) {
  using A = typename M::value_type;
  if (lines.outer * lines.inner == 0) return;
  Partials<A> partials = reduce_once<true>(q, in, monoid, out, lines);
  while ((lines.length = partials.each) > 1)
    partials = reduce_once<false>(q, leaf_at<const A>(partials.totals.data()), monoid, out, lines);
}

template <class In, class Out, class Op>
TEGEL_LAUNCHES void reduce_stream(Queue& q, In in, Leaf<Out> out, const Op& op, const Along* axes) {
  const auto monoid = monoid_for<typename In::value_type, Out>(op);
  const Operands inputs(q, "reduce", "input", in);
  const Operands written(q, "reduce", "output", out);
  reduce_lines(q, in, monoid, out, plan_reduction(runs_cpu_kernels(q.device()), "reduce", inputs, written, out, axes));
}

/// An element and its position on the route.
template <class T>
struct Candidate {
  T value;
  Index position;
};

template <class T>
struct AsCandidate {
  template <class V>
  TEGEL_FN Candidate<T> operator()(const V& value, Index position) const {
    const Candidate<T> candidate{static_cast<T>(value), position};
    return candidate;
  }
};

/// Keeps the first of the best candidates.
template <class T>
struct Best {
  using value_type = Candidate<T>;
  static constexpr bool commutes = true;
  bool greatest;
  bool nan_wins;
  Lines lines;
  value_type identity;

  Best(bool wants_greatest, bool wants_nan, const Lines& along)
      : greatest(wants_greatest), nan_wins(wants_nan), lines(along) {
    identity.value = greatest ? monoid_for<T, T>(maximum{}).identity : monoid_for<T, T>(minimum{}).identity;
    if (std::is_floating_point_v<T> && !nan_wins) identity.value = std::numeric_limits<T>::quiet_NaN();
    identity.position = INT64_MAX;
  }

  TEGEL_FN value_type operator()(const value_type& a, const value_type& b) const {
    const bool a_nan = a.value != a.value;  // NOLINT(misc-redundant-expression)
    const bool b_nan = b.value != b.value;  // NOLINT(misc-redundant-expression)
    const bool less = b.value < a.value;
    const bool more = b.value > a.value;
    const bool better = less || more ? more == greatest : b.position < a.position;
    return (a_nan != b_nan ? b_nan == nan_wins : better) ? b : a;
  }

  TEGEL_FN Index finish(const value_type& best) const {
    const bool all_nan = !nan_wins && best.value != best.value;  // NOLINT(misc-redundant-expression)
    return all_nan ? -1 : best.position / lines.inner % lines.length;
  }
};

template <class In, class Out, class... Axes>
TEGEL_LAUNCHES void find_best(Queue& q, const char* op, bool greatest, bool nan_wins, In in, Leaf<Out> out,
                              const Axes&... axes) {
  using T = Computed<typename In::value_type>;
  static_assert(std::is_arithmetic_v<T>, "argmin and argmax need scalar elements");
  static_assert(std::is_integral_v<Out> && std::is_signed_v<Out>, "argmin and argmax write signed integers");
  static_assert(sizeof...(Axes) <= 1 && (std::is_same_v<Axes, Along> && ...), "write the axes as along(1)");
  const Operands inputs(q, op, "input", in);
  const Operands written(q, op, "output", out);
  const Along* const chosen[] = {&axes..., nullptr};
  const Lines lines = plan_reduction(runs_cpu_kernels(q.device()), op, inputs, written, out, chosen[0]);
  if (lines.length == 0) refuse(op, ": the input has shape ", inputs.shape(), ", and so no element to choose");
  if (lines.length - 1 > std::numeric_limits<Out>::max()) {
    refuse(op, ": an index up to ", lines.length - 1, " does not fit an output of ", 8 * sizeof(Out), " bits");
  }
  const auto positions = leaf_at<void>(nullptr);
  reduce_lines(q, mapped(AsCandidate<T>{}, in, positions), Best<T>(greatest, nan_wins, lines), out, lines);
}

}  // namespace detail::streams

namespace streams {

/// out = all elements of a tensor or a stream, combined in row-major order; for none, the identity. `op` is `plus`,
/// `multiplies`, `minimum`, `maximum` or `with_identity(op, value)`. One device gives the same bits on every run.
template <class In, class Out, class Op = plus>
TEGEL_LAUNCHES void reduce(Queue& q, const In& in, const Out& out, const Op& op = {}) {
  using namespace detail::streams;
  if constexpr (std::is_same_v<Op, Along>) {
    reduce_stream(q, node_of(in), output_leaf(out), plus{}, &op);
  } else {
    reduce_stream(q, node_of(in), output_leaf(out), op, nullptr);
  }
}

/// The same `along(...)` some axes. `out` has the input's shape without them, or with extents of 1 in their place.
template <class In, class Out, class Op>
TEGEL_LAUNCHES void reduce(Queue& q, const In& in, const Out& out, const Op& op, const detail::streams::Along& axes) {
  detail::streams::reduce_stream(q, detail::streams::node_of(in), detail::streams::output_leaf(out), op, &axes);
}

// These write the row-major index of the first extreme element, among all or `along(...)` some axes.

/// A NaN wins, as in PyTorch.
template <class In, class Out, class... Axes>
TEGEL_LAUNCHES void argmax(Queue& q, const In& in, const Out& out, const Axes&... axes) {
  using namespace detail::streams;
  find_best(q, "argmax", true, true, node_of(in), output_leaf(out), axes...);
}

template <class In, class Out, class... Axes>
TEGEL_LAUNCHES void argmin(Queue& q, const In& in, const Out& out, const Axes&... axes) {
  using namespace detail::streams;
  find_best(q, "argmin", false, true, node_of(in), output_leaf(out), axes...);
}

/// NaNs are skipped. Where there is nothing else, the index is -1.
template <class In, class Out, class... Axes>
TEGEL_LAUNCHES void nanargmax(Queue& q, const In& in, const Out& out, const Axes&... axes) {
  using namespace detail::streams;
  find_best(q, "nanargmax", true, false, node_of(in), output_leaf(out), axes...);
}

template <class In, class Out, class... Axes>
TEGEL_LAUNCHES void nanargmin(Queue& q, const In& in, const Out& out, const Axes&... axes) {
  using namespace detail::streams;
  find_best(q, "nanargmin", false, false, node_of(in), output_leaf(out), axes...);
}

}  // namespace streams
}  // namespace TEGEL_NAMESPACE
