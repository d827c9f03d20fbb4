#pragma once

#include "tegel/kernel/copy/copier.hpp"
#include "tegel/kernel/fragment/fragment.hpp"
#include "tegel/kernel/fragment/lines.hpp"
#include "tegel/numeric/traits.hpp"
#include "tegel/tensor/window.hpp"

// How a block copies between a fragment and memory.
namespace TEGEL_NAMESPACE::detail {

/// The element at any coordinate, as a T. A fill goes straight to T, which may hold what the source's type does not.
template <class T, class V, class Edge>
TEGEL_FN T load_as(const V& from, const Coord<V::rank>& at, [[maybe_unused]] Edge edge) {
  if constexpr (std::is_same_v<Edge, NoEdge>) {
    return load_as<T>(from, at, fill(T{}));
  } else if constexpr (is_fill<Edge>) {
    if (!from.contains(at)) return element_as<T>(edge.value);
    return with_indices<V::rank>([&](auto... axis) { return element_as<T>(from(at[axis]...)); });
  } else {
    return element_as<T>(from.load(at, edge));
  }
}

/// What a `fill` puts past the edge.
template <class T, class Edge>
TEGEL_FN T filler([[maybe_unused]] Edge edge) {
  if constexpr (is_fill<Edge>) return element_as<T>(edge.value);
  return T{};
}

template <class S, class F, class V>
inline constexpr bool moves_in_runs = !is_window<V> && !runs_alone<S> && F::RowSpread::exact && F::ColSpread::exact;

template <class F, class V>
TEGEL_FN void report_runs(int width) {
  report_copy(
      false, width * int{sizeof(typename V::value_type)},
      width < widest_run<typename V::value_type>(F::ColSpread::run)
          ? "wider ones need stride 1, aligned rows and no edge in the way"
          : "a thread holds no more neighbours; a Fragment of under 16 rows, or a Spread with longer runs, has more");
}

template <int Width, bool Clipped, class F, class V, class Move>
TEGEL_FN bool visit_runs(const Thread& thread, const V& t, Move move) {
  report_runs<F, V>(Width);
  const auto rows = F::rows_of(thread);
  const auto cols = F::cols_of(thread);
  TEGEL_UNROLL
  for (int i = 0; i < F::RowSpread::held; ++i) {
    TEGEL_UNROLL
    for (int j = 0; j < F::ColSpread::held; j += Width) {
      const bool inside =
          !Clipped || (rows[i] < static_cast<int>(t.extent(0)) && cols[j] < static_cast<int>(t.extent(1)));
      move(Const<Width>{}, i, j, address_of(t, {rows[0], cols[0]}, {rows.step(i), cols.step(j)}), inside);
    }
  }
  return true;
}

/// Moves a fragment from or to a tensor in runs, and tells `move` which lie inside. Returns false where it cannot. At
/// an edge, which it crosses only if it `MayClip`, just a fragment of a few long rows has code for runs longer than 1.
template <class F, bool MayClip, Scope S, class V, class Move>
TEGEL_FN bool move_runs(const S& scope, const V& t, Move move) {
  if constexpr (!is_window<V> && !runs_alone<S>) {
    constexpr int width = widest_run<typename V::value_type>(F::ColSpread::run);
    if constexpr (moves_in_runs<S, F, V>) {
      if (t.shape() == Coord{F::rows, F::cols} && has_runs<width>(t, Const<1>{}))
        return visit_runs<width, false, F>(thread_of(scope), t, move);
    }
    if constexpr (MayClip && F::rows < 16 && F::ColSpread::run >= 4) {
      if (t.extent(1) % width == 0 && has_runs<width>(t, Const<1>{}))
        return visit_runs<width, true, F>(thread_of(scope), t, move);
    }
    if constexpr (MayClip) {
      return visit_runs<1, true, F>(thread_of(scope), t, move);
    } else {
      report_runs<F, V>(1);
    }
  }
  return false;
}

/// Turns words[i] of the lane with remainder j into words[j] of the lane with remainder i, among four neighbouring
/// lanes.
TEGEL_FN void transpose_among_four(Array<std::uint32_t, 4>& words, int lane) {
  TEGEL_UNROLL
  for (int bit = 1; bit < 4; bit *= 2) {
    const bool upper = (lane & bit) != 0;
    TEGEL_UNROLL
    for (int low = 0; low < 4; ++low) {
      if ((low & bit) != 0) continue;
      const std::uint32_t got = arch::shuffle<arch::Shuffle::flip>(upper ? words[low] : words[low + bit], bit, lane);
      words[low] = upper ? got : words[low];
      words[low + bit] = upper ? words[low + bit] : got;
    }
  }
}

/// A tensor core's lane holds two neighbours, which as halves make a store of only 4 bytes. So lanes first trade until
/// each has 16. Returns false where that does not apply.
template <Scope S, class F, class To>
TEGEL_FN bool store_halves(const S& scope, const F& from, const To& to) {
  using T = typename To::value_type;
  using Cols = typename F::ColSpread;
  constexpr bool in_pairs = sizeof(T) == 2 && !Cols::major && Cols::run == 2 && Cols::lanes == 4 && Cols::held % 8 == 0;
  if constexpr (!in_pairs || !moves_in_runs<S, F, To>) {
    return false;
  } else {
    if (to.extent(1) % 8 != 0 || !has_runs<8>(to, Const<1>{})) return false;
    report_runs<F, To>(8);
    const Thread t = thread_of(scope);
    const Coord<2> first{F::rows_of(t)[0], F::cols_of(t).base() + t.lane() % 4 * 8};
    const auto rows_left = static_cast<int>(to.extent(0) - first[0]);
    const auto cols_left = static_cast<int>(to.extent(1) - first[1]);
    TEGEL_UNROLL
    for (int i = 0; i < F::RowSpread::held; ++i) {
      TEGEL_UNROLL
      for (int j = 0; j < Cols::held; j += 8) {
        Array<T, 8> run;
        unroll<8>([&](auto e) { run[e] = element_as<T>(from.held[i][j + e]); });
        auto words = bit_cast<Array<std::uint32_t, 4>>(run);
        transpose_among_four(words, t.lane());
        if (F::RowSpread::step(i) >= rows_left || 4 * j >= cols_left) continue;
        store_run(address_of(to, first, {F::RowSpread::step(i), 4 * j}), bit_cast<Array<T, 8>>(words));
      }
    }
    return true;
  }
}

template <Scope S, class F, class To>
TEGEL_FN void store_fragment(const S& scope, const F& from, const To& to) {
  using T = typename To::value_type;
  if (store_halves(scope, from, to)) return;
  const bool done =
      move_runs<F, true>(scope, to, [&]<Index Width>(Const<Width>, int i, int j, T* address, bool inside) {
        if (!inside) return;
        store_run(address, with_indices<Width>(
                               [&](auto... e) { return Array<T, Width>{{element_as<T>(from.held[i][j + e])...}}; }));
      });
  if (done) return;
  if constexpr (runs_alone<S> && !is_window<To>) {
    check_owner<F, S>();
    for_each(scope, to.shape(), [&](Index i, Index j) { to(i, j) = element_as<T>(from.held[i][j]); });
  } else {
    for_each(scope, from, [&](const auto& value, int row, int col) { to.store({row, col}, element_as<T>(value)); });
  }
}

template <Scope S, class From, class F, class Edge>
TEGEL_FN void load_fragment(const S& scope, const From& from, F& to, Edge edge) {
  using T = typename F::value_type;
  using Stored = typename From::value_type;
  const auto move = [&]<Index Width>(Const<Width>, int i, int j, const Stored* address, bool inside) {
    Array<Stored, Width> run{};
    if (inside) run = load_run<Stored, Width>(address);
    unroll<Width>([&](auto e) { to.held[i][j + e] = inside ? element_as<T>(run[e]) : filler<T>(edge); });
  };
  const bool done = move_runs < F, is_fill<Edge> || std::is_same_v < Edge, NoEdge >> (scope, from, move);
  if (done) return;
  if constexpr (runs_alone<S> && !is_window<From>) {
    if (from.shape() == Coord{F::rows, F::cols}) {
      return for_each(scope, to, [&](T& value, int row, int col) { value = element_as<T>(from(row, col)); });
    }
  }
  for_each(scope, to, [&](T& value, int row, int col) { value = load_as<T>(from, {row, col}, edge); });
}

/// Every thread that shares a row or a column reads its value.
template <Scope S, class From, class Values, class Edge>
TEGEL_FN void load_lines(const S& scope, const From& from, Values& to, Edge edge) {
  const auto lines = Values::lines_of(thread_of(scope));
  if constexpr (!runs_alone<S> && !is_window<From> && Values::LineSpread::exact && Values::LineSpread::run > 1) {
    constexpr int width = widest_run<typename From::value_type>(Values::LineSpread::run);
    if (from.extent(0) == Values::extent(0) && has_runs<width>(from, Const<0>{})) {
      TEGEL_UNROLL
      for (int i = 0; i < Values::count; i += width) {
        const auto run = load_run<typename Values::value_type, width>(address_of(from, {lines[0]}, {lines.step(i)}));
        unroll<width>([&](auto e) { to.held[i + e] = run[e]; });
      }
      return;
    }
    if constexpr (is_fill<Edge> && width >= 4) {
      if (from.extent(0) % width == 0 && has_runs<width>(from, Const<0>{})) {
        using T = typename Values::value_type;
        TEGEL_UNROLL
        for (int i = 0; i < Values::count; i += width) {
          const bool inside = lines[i] < static_cast<int>(from.extent(0));
          Array<T, width> run{};
          if (inside) run = load_run<T, width>(address_of(from, {lines[0]}, {lines.step(i)}));
          unroll<width>([&](auto e) { to.held[i + e] = inside ? run[e] : filler<T>(edge); });
        }
        return;
      }
    }
  }
  TEGEL_UNROLL
  for (int i = 0; i < Values::count; ++i) {
    to.held[i] = load_as<typename Values::value_type>(from, Coord<1>(runs_alone<S> ? i : lines[i]), edge);
  }
}

}  // namespace TEGEL_NAMESPACE::detail
