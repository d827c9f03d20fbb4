#pragma once

#include "tegel/kernel/combine.hpp"
#include "tegel/numeric/limits.hpp"
#include "tegel/stream/core/walk.hpp"

// The operators and the axes that reductions and scans take.
namespace TEGEL_NAMESPACE {
namespace detail::streams {

/// An associative operator on A, and the value that changes nothing.
template <class Op, class A>
struct Monoid {
  static_assert(std::is_trivially_copyable_v<A> && sizeof(A) <= 32,
                "a reduction or a scan accumulates trivially copyable values of at most 32 bytes");
  using value_type = A;
  static constexpr bool commutes = std::is_same_v<Op, plus> || std::is_same_v<Op, multiplies> ||
                                   std::is_same_v<Op, minimum> || std::is_same_v<Op, maximum>;
  Op op;
  A identity;

  TEGEL_FN A operator()(const A& a, const A& b) const { return static_cast<A>(op(a, b)); }
  /// What is stored for a total.
  TEGEL_FN const A& finish(const A& total) const { return total; }
  /// What an exclusive scan stores for an element. `up_to` is the element, or a total that ends with it.
  TEGEL_FN const A& exclusive(const A& before, const A& /*up_to*/) const { return before; }
};

template <class X>
inline constexpr bool is_monoid = false;
template <class Op, class A>
inline constexpr bool is_monoid<Monoid<Op, A>> = true;

/// The wider of the two types, and at least f32 where one is a smaller float.
template <class In, class Out>
auto accumulator_for() {
  if constexpr (Scalar<In> && Scalar<Out>) {
    return std::common_type_t<Computed<In>, Computed<Out>>();
  } else if constexpr (Vector<Out>) {
    return Vec<decltype(accumulator_for<LaneOf<In>, LaneOf<Out>>()), Out::width>();
  } else {
    return Out();
  }
}

template <class In, class Out, class Op>
auto monoid_for(const Op& op) {
  using A = decltype(accumulator_for<In, Out>());
  using Limits = std::numeric_limits<A>;
  if constexpr (std::is_same_v<Op, plus>) {
    return Monoid<Op, A>{op, A()};
  } else if constexpr (std::is_same_v<Op, multiplies>) {
    return Monoid<Op, A>{op, A(1)};
  } else if constexpr (std::is_same_v<Op, minimum>) {
    return Monoid<Op, A>{op, Limits::has_infinity ? Limits::infinity() : Limits::max()};
  } else if constexpr (std::is_same_v<Op, maximum>) {
    return Monoid<Op, A>{op, Limits::has_infinity ? static_cast<A>(-Limits::infinity()) : Limits::lowest()};
  } else {
    static_assert(is_monoid<Op>, "an operator of your own needs its identity: write with_identity(op, value)");
    return op;
  }
}

struct Along {
  Dims axes;

  /// A bit for each axis of `shape` that is named.
  [[gnu::noinline]] unsigned bits(const char* op, const Dims& shape) const {
    unsigned bits = 0;
    const int rank = shape.size();
    for (const Index axis : axes) {
      if (axis < -rank || axis >= rank) {
        refuse(op, ": there is no axis ", axis, " in the shape ", shape, ", which has ", rank, " axes");
      }
      const unsigned bit = 1U << (axis < 0 ? axis + rank : axis);
      if ((bits & bit) != 0) refuse(op, ": the axes ", axes, " name one axis twice");
      bits |= bit;
    }
    return bits;
  }
};

/// A route as `outer` x `length` x `inner` positions, where `length` runs along the axes to combine.
struct Lines {
  Index outer = 1;
  Index length = 1;
  Index inner = 1;
};

/// Orders `route` for combining along the axes in `chosen`, which keep their row-major order. The others go inside them
/// where they lie so in memory, and are wide enough to be worth it.
[[gnu::noinline]] inline Lines order_for_lines(Route& route, const Dims& memory_order, unsigned chosen, Index wide) {
  const Dims& shape = route.end;
  const auto is_chosen = [&](Index axis) { return (chosen >> axis & 1U) != 0; };
  Lines lines;
  int split = shape.size();
  for (; split > 0; --split) {
    const Index axis = memory_order[split - 1];
    if (is_chosen(axis) && shape[axis] != 1) break;
    lines.inner *= shape[axis];
  }
  if (lines.inner < wide) {
    lines.inner = 1;
    split = shape.size();
  }
  route.axes = {};
  for (int i = 0; i < split; ++i) {
    if (is_chosen(memory_order[i])) continue;
    route.axes.push_back(memory_order[i]);
    lines.outer *= shape[memory_order[i]];
  }
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!is_chosen(axis)) continue;
    route.axes.push_back(axis);
    lines.length *= shape[axis];
  }
  for (int i = split; i < shape.size(); ++i) {
    if (!is_chosen(memory_order[i])) route.axes.push_back(memory_order[i]);
  }
  return lines;
}

template <class Op>
struct InOrder {
  Op op;
};

struct Deterministic {
  template <class Op>
  InOrder<Op> operator()(const Op& op) const {
    return {op};
  }
};

}  // namespace detail::streams

/// An associative operator of your own, for `reduce` and `scan`. It need not commute. op(identity, x) and
/// op(x, identity) must both be x; elements are converted to identity's type, and accumulate in it.
template <class Op, class A>
detail::streams::Monoid<Op, A> with_identity(const Op& op, const A& identity) {
  return {op, identity};
}

/// The axes to combine along: `along(1)`, `along(0, -1)`, or a range of integers. Negative ones count from the end.
template <class... Axes>
detail::streams::Along along(const Axes&... axes) requires(std::is_constructible_v<Dims, const Axes&...>) {
  return {Dims(axes...)};
}

/// Asks `scan` or `scatter` for the same bits on every run.
inline constexpr detail::streams::Deterministic deterministic{};

}  // namespace TEGEL_NAMESPACE
