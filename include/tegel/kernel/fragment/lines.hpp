#pragma once

#include <cstring>

#include "tegel/base/array.hpp"
#include "tegel/kernel/fragment/fragment.hpp"
#include "tegel/kernel/warp.hpp"
#include "tegel/numeric/small_float.hpp"
#include "tegel/tensor/tensor.hpp"

// A fragment's rows and columns: reductions along them, and arithmetic that spreads one value over each.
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

  /// Which lines a thread holds, and which of their sharers it is.
  TEGEL_FN static constexpr Spread lines_of(const Thread& t) {
    return Along == 0 ? Spread{t.warp() / warps, t.lane() / lanes}
                      : Spread{t.warp() % Spread::warps, t.lane() % Spread::lanes};
  }
  TEGEL_FN static constexpr int lane_of(const Thread& t) {
    return Along == 0 ? t.lane() % lanes : t.lane() / Spread::lanes;
  }
  TEGEL_FN static constexpr int warp_of(const Thread& t) {
    return Along == 0 ? t.warp() % warps : t.warp() / Spread::warps;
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

template <class F, int Along>
using LinesOf = LineValues<typename F::value_type, Along,
                           std::conditional_t<Along == 0, typename F::RowSpread, typename F::ColSpread>, F::threads>;

/// Combines each line of a fragment within the warps that hold it.
template <int Along, Scope S, class F, class Op>
TEGEL_FN auto reduce_in_warps(const S& scope, const F& fragment, Op op) {
  using A = Widened<typename F::value_type, Op>;
  using Result = typename LinesOf<F, Along>::template With<A>;
  using Other = LinesOf<F, 1 - Along>;
  constexpr bool is_exact = runs_alone<S> || Other::LineSpread::exact;
  const Thread t = thread_of(scope);
  const auto across = Other::lines_of(t);
  check_owner<F, S>();
  note_use(&fragment);
  Result result;
  TEGEL_UNROLL
  for (int i = 0; i < Result::count; ++i) {
    const auto at = [&](int j) { return static_cast<A>(Along == 0 ? fragment.held[i][j] : fragment.held[j][i]); };
    auto total = at(0);
    TEGEL_UNROLL
    for (int j = 1; j < Other::count; ++j) {
      if (is_exact || across.holds(j)) total = op(total, at(j));
    }
    if constexpr (!runs_alone<S>) {
      constexpr int apart = Along == 0 ? 1 : warp_size / Result::lanes;
      TEGEL_UNROLL
      for (int bit = 1; bit < Result::lanes; bit *= 2) {
        const auto other = shuffle_total<arch::Shuffle::flip>(t, total, bit * apart);
        // Lanes past the fragment's edge hold nothing. They are the last, and so take what the earlier ones have.
        const int mine = across.lane & -bit;
        const auto has_any = [&](int lane) {
          return is_exact || typename Other::LineSpread{across.warp, lane}.holds(0);
        };
        total = !has_any(mine) ? other : (has_any(mine ^ bit) ? op(total, other) : total);
      }
    }
    result.held[i] = total;
  }
  return result;
}

/// Gives a thread each warp's values for its lines. They pass through `slots` as bytes, in as many rounds as it takes,
/// so that the type of the slots does not narrow them.
template <Scope S, class Values, class Slots>
TEGEL_FN Array<Values, Values::warps> of_all_warps(const S& scope, const Values& own, const Slots& slots) {
  using Slot = typename Slots::value_type;
  constexpr std::size_t whole = sizeof(typename Values::value_type);
  const Thread t = thread_of(scope);
  const auto lines = Values::lines_of(t);
  Array<Values, Values::warps> all{};
  TEGEL_UNROLL
  for (std::size_t first = 0; first < whole; first += sizeof(Slot)) {
    const std::size_t bytes = whole - first < sizeof(Slot) ? whole - first : sizeof(Slot);
    TEGEL_UNROLL
    for (int i = 0; i < Values::count; ++i) {
      Slot piece{};
      std::memcpy(static_cast<void*>(&piece), reinterpret_cast<const char*>(&own.held[i]) + first, bytes);
      if (lines.holds(i) && Values::lane_of(t) == 0) slots(Values::warp_of(t), lines[i]) = piece;
    }
    scope.barrier();
    TEGEL_UNROLL
    for (int warp = 0; warp < Values::warps; ++warp) {
      TEGEL_UNROLL
      for (int i = 0; i < Values::count; ++i) {
        if (!lines.holds(i)) continue;
        const Slot piece = slots(warp, lines[i]);
        std::memcpy(reinterpret_cast<char*>(&all[warp].held[i]) + first, &piece, bytes);
      }
    }
    scope.barrier();
  }
  return all;
}

template <int Along, Scope S, class F, class Op, class... Scratch>
TEGEL_FN LinesOf<F, Along> reduce_lines(const S& scope, const F& fragment, Op op, const Scratch&... scratch) {
  using Result = LinesOf<F, Along>;
  static_assert(sizeof...(Scratch) == 1 || (sizeof...(Scratch) == 0 && Result::warps == 1),
                "several warps share each line of this Fragment; pass shared memory with a row for each of them");
  auto totals = reduce_in_warps<Along>(scope, fragment, op);
  if constexpr (Result::warps > 1 && sizeof...(Scratch) == 1) {
    const auto slots = (scratch.view(), ...);
    arch::demand(slots.extent(0) >= Result::warps && slots.extent(1) >= Result::LineSpread::extent,
                 "the reduction's shared memory has shape ", slots.shape(), ", but needs ",
                 Coord{Index{Result::warps}, Index{Result::LineSpread::extent}});
    if constexpr (!runs_alone<S>) {
      const auto all = of_all_warps(scope, totals, slots);
      totals = all[0];
      TEGEL_UNROLL
      for (int warp = 1; warp < Result::warps; ++warp) {
        if (!typename LinesOf<F, 1 - Along>::LineSpread{warp, 0}.holds(0)) continue;
        TEGEL_UNROLL
        for (int i = 0; i < Result::count; ++i) {
          if (Result::lines_of(thread_of(scope)).holds(i)) totals.held[i] = op(totals.held[i], all[warp].held[i]);
        }
      }
    }
  }
  Result result;
  TEGEL_UNROLL
  for (int i = 0; i < Result::count; ++i) result.held[i] = static_cast<typename F::value_type>(totals.held[i]);
  return result;
}

/// What an operand of `elementwise` holds at (i, j).
template <class X>
TEGEL_FN const typename X::value_type& held_at(const X& operand, int i, int j) {
  if constexpr (is_fragment<X>) {
    return operand.held[i][j];
  } else {
    return operand.held[X::along == 0 ? i : j];
  }
}

template <class First, class X>
TEGEL_FN constexpr bool lines_up() {
  if constexpr (is_fragment<First> && is_line_values<X>) {
    return std::is_same_v<typename LinesOf<First, X::along>::template With<int>, typename X::template With<int>>;
  } else {
    return std::is_same_v<typename First::template With<int>, typename X::template With<int>>;
  }
}

}  // namespace detail

/// One T for each row, or for each column, of fragments like F. `PerRow<float, F> sums{}` is all zeros, and `{v}` all
/// `v`.
template <class T, class F>
using PerRow = typename detail::LinesOf<F, 0>::template With<T>;
template <class T, class F>
using PerCol = typename detail::LinesOf<F, 1>::template With<T>;

/// Each row combined by an associative and commutative `op`. Where several warps share a row, it needs `scratch`:
/// shared memory of shape (those warps, rows).
template <Scope S, detail::AnyFragment F, class Op = plus, Viewable... Scratch>
TEGEL_FN auto reduce_rows(const S& scope, const F& fragment, Op op = {}, const Scratch&... scratch) {
  return detail::reduce_lines<0>(scope, fragment, op, scratch...);
}

/// The same for each column.
template <Scope S, detail::AnyFragment F, class Op = plus, Viewable... Scratch>
TEGEL_FN auto reduce_cols(const S& scope, const F& fragment, Op op = {}, const Scratch&... scratch) {
  return detail::reduce_lines<1>(scope, fragment, op, scratch...);
}

/// f of the operands' elements, in the form of the first. After a fragment may come fragments with its spread, and
/// values for its rows or columns; after such values, more like them. f must not touch memory: where a
/// spread does not fit its fragment exactly, f also meets undefined values, whose results are dropped.
template <class F, class First, class... Rest>
TEGEL_FN auto elementwise(F f, const First& first,
                          const Rest&... rest) requires(detail::is_fragment<First> || detail::is_line_values<First>) {
  static_assert((detail::lines_up<First, Rest>() && ...),
                "elementwise needs operands of one shape and spread, with any Fragment first");
  using Value = std::remove_cvref_t<decltype(f(detail::held_at(first, 0, 0), detail::held_at(rest, 0, 0)...))>;
  typename First::template With<Value> result;
  detail::note_use(&first);
  (detail::note_use(&rest), ...);
  TEGEL_UNROLL
  for (int i = 0; i < int{std::extent_v<decltype(first.held), 0>}; ++i) {
    if constexpr (detail::is_fragment<First>) {
      constexpr int count = std::extent_v<decltype(first.held), 1>;
      const auto at = [&](int j) { return f(first.held[i][j], detail::held_at(rest, i, j)...); };
      // Two halves share a register only if they are written as one word.
      if constexpr (detail::Half<Value> && count % 2 == 0) {
        TEGEL_UNROLL
        for (int j = 0; j < count; j += 2) {
          const std::uint32_t word = detail::arch::pair_of(at(j).bits, at(j + 1).bits);
          std::memcpy(static_cast<void*>(&result.held[i][j]), &word, sizeof word);
        }
      } else {
        TEGEL_UNROLL
        for (int j = 0; j < count; ++j) result.held[i][j] = at(j);
      }
    } else {
      result.held[i] = f(first.held[i], rest.held[i]...);
    }
  }
  return result;
}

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

}  // namespace TEGEL_NAMESPACE
