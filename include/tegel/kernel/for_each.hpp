#pragma once

#include "tegel/arch/turn.hpp"
#include "tegel/kernel/collective.hpp"

// Sharing work out among a block's threads. None of these implies a barrier.
namespace TEGEL_NAMESPACE {
namespace detail {

template <int N>
TEGEL_FN constexpr Index product(const Coord<N>& shape) {
  return with_indices<N>([&](auto... axis) { return (Index{1} * ... * shape[axis]); });
}

/// The axis that is the `step`th to vary, when `fastest` varies first and then the others from last to first.
TEGEL_FN constexpr Index axis_in_order(Index step, Index fastest, Index rank) {
  if (step == 0) return fastest;
  return rank - step > fastest ? rank - step : rank - step - 1;
}

/// Coordinate number `number` of a shape, in that order.
template <Index Fastest, int N, class Unsigned>
TEGEL_FN constexpr Coord<N> coordinate_of(Unsigned number, const Coord<N>& shape) {
  Coord<N> at;
  unroll<N>([&]<Index Step>(Const<Step>) {
    constexpr Index axis = axis_in_order(Step, Fastest, N);
    if constexpr (Step + 1 < N) {
      at[axis] = static_cast<Index>(number % static_cast<Unsigned>(shape[axis]));
      number /= static_cast<Unsigned>(shape[axis]);
    } else {
      at[axis] = static_cast<Index>(number);
    }
  });
  return at;
}

/// Nested loops over the coordinates of a shape, in that order.
template <Index Fastest, Index Loops, int N, class F>
TEGEL_FN void loop_over(const Coord<N>& shape, Coord<N> at, F& f) {
  if constexpr (Loops == 0) {
    f(at);
  } else {
    constexpr Index axis = axis_in_order(Loops - 1, Fastest, N);
    for (Index i = 0, end = shape[axis]; i < end; ++i) {
      at[axis] = i;
      loop_over<Fastest, Loops - 1>(shape, at, f);
    }
  }
}

/// Whether an F can be called with `Lead...`, and then an index for each of `Axes`.
template <class F, class Axes, class... Lead>
inline constexpr bool takes_indices = false;
template <class F, Index... A, class... Lead>
inline constexpr bool takes_indices<F, std::integer_sequence<Index, A...>, Lead...> =
    std::is_invocable_v<F&, Lead..., decltype(A + 0)...>;

/// The calling thread, for work that all of its block's threads share.
template <Scope S>
TEGEL_FN Thread sharing_thread(const S& scope) {
  const Thread t = thread_of(scope);
  arch::demand(!ScopeAccess::place(t).may_lack_threads,
               "a kernel on Grid::over reached a collective; give its Grid .blocks and .threads");
  return t;
}

/// Calls f(coordinate) once for each coordinate of a shape, with neighbouring threads along the axis `Fastest`.
template <Index Fastest, Scope S, int N, class F>
TEGEL_FN void share_out(const S& scope, const Coord<N> shape, F f) {
  if constexpr (runs_alone<S>) {
    loop_over<Fastest, N>(shape, Coord<N>{}, f);
  } else {
    const Thread t = sharing_thread(scope);
    const bool empty = with_indices<N>([&](auto... axis) { return ((shape[axis] <= 0) || ...); });
    for (Index number = t.number(), end = empty ? 0 : product(shape); number < end; number += t.count()) {
      f(coordinate_of<Fastest>(static_cast<std::uint64_t>(number), shape));
    }
  }
}

}  // namespace detail

/// Calls f(i, j, ...) once for each coordinate of a shape, such as `tile.shape()` or `Coord{16, 16}`. The calls are
/// spread over the block's threads and must not depend on each other.
template <Scope S, int N, class F>
TEGEL_FN void for_each(const S& scope, const Coord<N>& shape, F f) {
  static_assert(detail::takes_indices<F, std::make_integer_sequence<Index, N>>,
                "for_each over a shape calls f(i, j, ...), with one integer for each axis");
  TEGEL_COLLECTIVE("for_each", scope, shape);
  detail::share_out<N - 1>(scope, shape, [&](const Coord<N>& at) {
    detail::with_indices<N>([&](auto... axis) { TEGEL_IN_TURN(f)(at[axis]...); });
  });
}

/// The same for a shape in braces: `for_each(blk, {16, 16}, f)`.
template <Scope S, std::size_t N, class F>
TEGEL_FN void for_each(const S& scope, const Index (&shape)[N], F f) {
  for_each(scope, detail::with_indices<N>([&](auto... axis) { return Coord<N>(shape[axis]...); }), f);
}

/// The same for i from 0 up to `count`.
template <Scope S, detail::Integer N, class F>
TEGEL_FN void for_each(const S& scope, N count, F f) {
  for_each(scope, Coord<1>(count), f);
}

/// Calls f() in one thread of the block.
template <Scope S, class F>
TEGEL_FN void once(const S& scope, F f) {
  if (detail::thread_of(scope).number() == 0) TEGEL_IN_TURN(f)();
}

}  // namespace TEGEL_NAMESPACE
