#pragma once

#include "tegel/kernel/fragment/fragment.hpp"

// One value for each row or each column of a fragment.
namespace TEGEL_NAMESPACE {
namespace detail {

/// One value for each row (`Along` 0) or column of a fragment. A thread has those of the lines that it holds a part of.
template <class T, int Along, class Spread, int Threads>
struct LineValues {
  using value_type = T;
  template <class U>
  using With = LineValues<U, Along, Spread, Threads>;
  using LineSpread = Spread;
  static constexpr int along = Along;
  static constexpr int threads = Threads;
  static constexpr int rank = 1;
  TEGEL_FN static constexpr Index extent(Index /*axis*/) { return Spread::extent; }
  static constexpr int count = arch::real_threads ? Spread::held : Spread::extent;

  /// The threads that share a line: lanes of one warp, and warps.
  static constexpr int lanes = warp_size / Spread::lanes;
  static constexpr int warps = Threads / warp_size / Spread::warps;
  /// How far apart those lanes are.
  static constexpr int lane_step = Spread::major ? 1 : Spread::lanes;

  /// Which lines a thread holds, and which of their sharers it is.
  TEGEL_FN static constexpr Spread lines_of(const Thread& t) { return Spread::template of<Threads>(t); }
  TEGEL_FN static constexpr int lane_of(const Thread& t) {
    return Spread::major ? t.lane() % lanes : t.lane() / Spread::lanes;
  }
  TEGEL_FN static constexpr int warp_of(const Thread& t) {
    return Spread::major ? t.warp() % warps : t.warp() / Spread::warps;
  }

  LineValues() = default;
  TEGEL_FN constexpr LineValues(T value) {
    TEGEL_UNROLL
    for (T& element : held) element = value;
  }

  T held[count];
};

template <class X>
inline constexpr bool is_line_values = false;
template <class T, int Along, class Spread, int Threads>
inline constexpr bool is_line_values<LineValues<T, Along, Spread, Threads>> = true;

template <class X>
concept HeldByThreads = is_fragment<X> || is_line_values<X>;

template <class F, int Along>
using LinesOf = LineValues<typename F::value_type, Along,
                           std::conditional_t<Along == 0, typename F::RowSpread, typename F::ColSpread>, F::threads>;

template <class Values, Scope S>
TEGEL_FN Values numbered_lines(const S& scope) {
  check_owner<Values, S>();
  const auto lines = Values::lines_of(thread_of(scope));
  Values numbers;
  TEGEL_UNROLL
  for (int i = 0; i < Values::count; ++i) numbers.held[i] = runs_alone<S> ? i : lines[i];
  return numbers;
}

}  // namespace detail

/// One T for each row, or for each column, of fragments like F. `PerRow<float, F> sums{}` is all zeros, and `{v}` all
/// `v`.
template <class T, class F>
using PerRow = typename detail::LinesOf<F, 0>::template With<T>;
template <class T, class F>
using PerCol = typename detail::LinesOf<F, 1>::template With<T>;

/// Calls f(value, index) once for each row or column. The value is read-only, since several threads hold a copy.
template <Scope S, class Values, class F>
TEGEL_FN void for_each(const S& scope, const Values& values, F f) requires(detail::is_line_values<Values>) {
  if constexpr (detail::runs_alone<S>) {
    for (int i = 0; i < Values::count; ++i) f(values.held[i], i);
  } else {
    const Thread t = detail::thread_of(scope);
    const auto lines = Values::lines_of(t);
    if (Values::lane_of(t) != 0 || Values::warp_of(t) != 0) return;
    TEGEL_UNROLL
    for (int i = 0; i < Values::count; ++i) {
      if (lines.holds(i)) TEGEL_IN_TURN(f)(values.held[i], lines[i]);
    }
  }
}

namespace block_level {

/// Each row's number, or each column's. Together they make masks: `col_index(blk, f) <= row_index(blk, f)`.
template <Scope S, detail::AnyFragment F>
TEGEL_FN auto row_index(const S& scope, [[maybe_unused]] const F& fragment) {
  return detail::numbered_lines<PerRow<Index, F>>(scope);
}

template <Scope S, detail::AnyFragment F>
TEGEL_FN auto col_index(const S& scope, [[maybe_unused]] const F& fragment) {
  return detail::numbered_lines<PerCol<Index, F>>(scope);
}

}  // namespace block_level
}  // namespace TEGEL_NAMESPACE
