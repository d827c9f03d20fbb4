#pragma once

#include <cstring>

#include "tegel/arch/turn.hpp"
#include "tegel/base/hopper_hooks.hpp"
#include "tegel/kernel/fragment/spread.hpp"

namespace TEGEL_NAMESPACE {

/// A Rows x Cols matrix that lives in the registers of a block's threads. `Fragment<float, 64, 64, 128> sums{}` is all
/// zeros, and `{v}` all `v`. It is a value, with the operators and the math of a `Vec`.
template <class T, Index Rows, Index Cols, int Threads, class Placement = detail::DefaultSpread<Rows, Cols, Threads>>
struct Fragment {
  static_assert(Rows > 0 && Cols > 0, "a Fragment needs static, positive extents");
  using value_type = T;
  static constexpr Index rows = Rows;
  static constexpr Index cols = Cols;
  static constexpr int threads = Threads;
  static constexpr int rank = 2;
  TEGEL_FN static constexpr Index extent(Index axis) { return axis == 0 ? Rows : Cols; }

  Fragment() = default;
  TEGEL_FN constexpr Fragment(T value) {
    TEGEL_UNROLL
    for (auto& row : held) {
      TEGEL_UNROLL
      for (T& element : row) element = value;
    }
  }

  // The rest is for the library's collectives.
  template <class U>
  using With = Fragment<U, Rows, Cols, Threads, Placement>;
  using RowSpread = typename detail::SpreadAxes<Rows, Cols, Threads, Placement>::Row;
  using ColSpread = typename detail::SpreadAxes<Rows, Cols, Threads, Placement>::Col;

  /// The same spread under another name.
  template <class Other, class Axes = detail::SpreadAxes<Rows, Cols, Threads, Other>>
  TEGEL_FN Fragment(const Fragment<T, Rows, Cols, Threads, Other>& other) requires(
      std::is_same_v<typename Axes::Row, RowSpread>&& std::is_same_v<typename Axes::Col, ColSpread>) {
    std::memcpy(static_cast<void*>(held), other.held, sizeof held);
  }

  TEGEL_FN static constexpr RowSpread rows_of(const Thread& t) { return RowSpread::template of<Threads>(t); }
  TEGEL_FN static constexpr ColSpread cols_of(const Thread& t) { return ColSpread::template of<Threads>(t); }

  /// The thread's share, or everything where one thread runs the block.
  alignas(T) alignas(detail::arch::real_threads ? 1 : 64)
      T held[detail::arch::real_threads ? RowSpread::held : Rows][detail::arch::real_threads ? ColSpread::held : Cols];
};

namespace detail {

template <class F>
inline constexpr bool is_fragment = false;
template <class T, Index Rows, Index Cols, int Threads, class Placement>
inline constexpr bool is_fragment<Fragment<T, Rows, Cols, Threads, Placement>> = true;

template <class F>
concept AnyFragment = is_fragment<std::remove_cvref_t<F>>;

template <class T, class Row, class Col, int Threads>
using FragmentOver = Fragment<T, Row::extent, Col::extent, Threads, SpreadOf<Row, Col>>;

template <class F, class S>
TEGEL_FN constexpr void check_owner() {
  static_assert(static_threads<S> == F::threads, "a Fragment needs a Block of as many threads as its type says");
}

/// Tells the checker, which does not see registers, that the thread uses a fragment.
TEGEL_FN void note_use([[maybe_unused]] const void* fragment) { TEGEL_TELL_CHECKER(use_registers(fragment)); }

/// Calls f(i, j, row, col) for each element held[i][j] of a real thread.
template <class F, class Visit>
TEGEL_FN void visit_share(const Thread& t, Visit f) {
  const auto rows = F::rows_of(t);
  const auto cols = F::cols_of(t);
  TEGEL_UNROLL
  for (int i = 0; i < F::RowSpread::held; ++i) {
    TEGEL_UNROLL
    for (int j = 0; j < F::ColSpread::held; ++j) {
      if (rows.holds(i) && cols.holds(j)) f(i, j, rows[i], cols[j]);
    }
  }
}

/// The same for whichever thread runs a scope.
template <class F, Scope S, class Visit>
TEGEL_FN void visit_held(const S& scope, Visit f) {
  check_owner<F, S>();
  if constexpr (runs_alone<S>) {
    for (int i = 0; i < F::rows; ++i) {
      for (int j = 0; j < F::cols; ++j) f(i, j, i, j);
    }
  } else {
    visit_share<F>(thread_of(scope), f);
  }
}

}  // namespace detail

/// Calls f(element, row, col) for each element, in the thread that holds it. The element is passed by reference.
template <Scope S, detail::AnyFragment F, class Visit>
TEGEL_FN void for_each(const S& blk, F& fragment, Visit f) {
  static_assert(std::is_invocable_v<Visit&, decltype(fragment.held[0][0]), int&, int&>,
                "for_each over a Fragment calls f(element, row, col)");
  detail::note_use(&fragment);
  detail::visit_held<std::remove_const_t<F>>(blk, [&](int i, int j, int row, int col) {
    TEGEL_IN_TURN(f)(fragment.held[i][j], row, col);
  });
}

/// Calls f(a_element, b_element, row, col), for two fragments that differ at most in their element type.
template <Scope S, detail::AnyFragment A, detail::AnyFragment B, class Visit>
TEGEL_FN void for_each(const S& blk, A& a, B& b, Visit f) {
  static_assert(std::is_same_v<typename A::RowSpread, typename B::RowSpread> &&
                    std::is_same_v<typename A::ColSpread, typename B::ColSpread>,
                "for_each needs two fragments of the same shape, threads and spread");
  static_assert(std::is_invocable_v<Visit&, decltype(a.held[0][0]), decltype(b.held[0][0]), int&, int&>,
                "for_each over two fragments calls f(element, other_element, row, col)");
  detail::note_use(&a);
  detail::note_use(&b);
  detail::visit_held<std::remove_const_t<A>>(blk, [&](int i, int j, int row, int col) {
    TEGEL_IN_TURN(f)(a.held[i][j], b.held[i][j], row, col);
  });
}

}  // namespace TEGEL_NAMESPACE
