#pragma once

#include "tegel/kernel/accumulate.hpp"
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
  static constexpr bool commutes = BuiltInOperator<Op>;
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

/// A minimum or a maximum of integers that are wider than the output. No elements give the output's own end.
template <class Op, class A, class Out>
struct WideExtreme : Monoid<Op, A> {
  TEGEL_FN Out finish(const A& total) const {
    return total == this->identity ? saturate_integer<Out>(total) : static_cast<Out>(total);
  }
};

template <class In, class Op, class T>
auto widened_monoid(const Monoid<Op, T>& given) {
  using A = Widened<Total<In, T, Op>, Op>;
  return Monoid<Op, A>{given.op, static_cast<A>(given.identity)};
}

template <class In, class Out, class Op>
auto monoid_for(const Op& op) {
  using A = Accumulator<In, Out, Op>;
  if constexpr (std::is_same_v<Op, plus>) {
    return Monoid<Op, A>{op, A()};
  } else if constexpr (std::is_same_v<Op, multiplies>) {
    return Monoid<Op, A>{op, A(1)};
  } else if constexpr (Selecting<Op>) {
    using Limits = std::numeric_limits<A>;
    const A high = Limits::has_infinity ? Limits::infinity() : Limits::max();
    const A low = Limits::has_infinity ? static_cast<A>(-Limits::infinity()) : Limits::lowest();
    const Monoid<Op, A> monoid{op, std::is_same_v<Op, minimum> ? high : low};
    if constexpr (std::is_integral_v<A> && !std::is_same_v<A, Out> && !std::is_same_v<Out, bool>) {
      return WideExtreme<Op, A, Out>{monoid};
    } else {
      return monoid;
    }
  } else if constexpr (is_monoid<Op>) {
    return widened_monoid<In>(op);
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
/// op(x, identity) must both be x; elements accumulate in identity's type, or in a wider number if they need one.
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
