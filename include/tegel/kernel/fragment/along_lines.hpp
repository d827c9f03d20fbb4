#pragma once

#include "tegel/kernel/fragment/elementwise.hpp"
#include "tegel/kernel/warp.hpp"
#include "tegel/tensor/tensor.hpp"

// Reductions and scans along a fragment's rows and columns.
namespace TEGEL_NAMESPACE {
namespace detail {

/// Combines each line of a fragment that one thread holds, in loops that vectorise.
template <int Along, class F, class Op>
TEGEL_FN auto reduce_alone(const F& fragment, Op op) {
  using A = Widened<typename F::value_type, Op>;
  typename LinesOf<F, Along>::template With<A> result;
  for (int i = 0; i < F::rows; ++i) {
    const auto at = [row = +fragment.held[i]](Index j) { return static_cast<A>(row[j]); };
    if constexpr (Along == 0) {
      result.held[i] = fold_row<A>(F::cols, at, op);
    } else {
      for (int j = 0; j < F::cols; ++j) result.held[j] = i == 0 ? at(j) : op(result.held[j], at(j));
    }
  }
  return result;
}

/// The same within the warps that hold each line.
template <int Along, class F, class Op>
TEGEL_FN auto reduce_in_warps(const Thread& t, const F& fragment, Op op) {
  using A = Widened<typename F::value_type, Op>;
  using Result = typename LinesOf<F, Along>::template With<A>;
  using Other = LinesOf<F, 1 - Along>;
  constexpr bool is_exact = Other::LineSpread::exact;
  const auto across = Other::lines_of(t);
  Result result;
  TEGEL_UNROLL
  for (int i = 0; i < Result::count; ++i) {
    const auto at = [&](int j) { return static_cast<A>(Along == 0 ? fragment.held[i][j] : fragment.held[j][i]); };
    // In one chain, each step would wait for the one before.
    constexpr int chains = is_exact && Other::count % 4 == 0 && sizeof(A) <= 4 ? 4 : 1;
    auto totals = with_indices<chains>([&](auto... j) { return Array<A, chains>{{at(j)...}}; });
    TEGEL_UNROLL
    for (int j = chains; j < Other::count; ++j) {
      if (is_exact || across.holds(j)) totals[j % chains] = op(totals[j % chains], at(j));
    }
    auto total = totals[0];
    if constexpr (chains == 4) total = op(op(total, totals[1]), op(totals[2], totals[3]));
    TEGEL_UNROLL
    for (int bit = 1; bit < Result::lanes; bit *= 2) {
      const auto other = shuffle_total<arch::Shuffle::flip>(t, total, bit * Result::lane_step);
      // Lanes past the fragment's edge hold nothing. They are the last, and so take what the earlier ones have.
      const int mine = across.lane & -bit;
      const auto has_any = [&](int lane) { return is_exact || typename Other::LineSpread{across.warp, lane}.holds(0); };
      total = !has_any(mine) ? other : (has_any(mine ^ bit) ? op(total, other) : total);
    }
    result.held[i] = total;
  }
  return result;
}

/// Returns use(all), where `all` has each warp's values for the thread's lines. They pass through `slots` as bytes, in
/// as many rounds as it takes, so that the type of the slots does not narrow them.
template <class Values, class Slots, class Meet, class Use>
TEGEL_FN Values pass_between_warps(const Thread& t, const Values& own, const Slots& slots, Meet meet, Use use) {
  using Slot = typename Slots::value_type;
  constexpr std::size_t whole = sizeof(typename Values::value_type);
  const auto lines = Values::lines_of(t);
  Array<Values, Values::warps> all{};
  TEGEL_UNROLL
  for (std::size_t first = 0; first < whole; first += sizeof(Slot)) {
    const std::size_t bytes = whole - first < sizeof(Slot) ? whole - first : sizeof(Slot);
    if (first > 0) meet();
    TEGEL_UNROLL
    for (int i = 0; i < Values::count; ++i) {
      Slot piece{};
      std::memcpy(static_cast<void*>(&piece), reinterpret_cast<const char*>(&own.held[i]) + first, bytes);
      if (lines.holds(i) && Values::lane_of(t) == 0) slots(Values::warp_of(t), lines[i]) = piece;
    }
    meet();
    TEGEL_UNROLL
    for (int warp = 0; warp < Values::warps; ++warp) {
      TEGEL_UNROLL
      for (int i = 0; i < Values::count; ++i) {
        if (!lines.holds(i)) continue;
        const Slot piece = slots(warp, lines[i]);
        std::memcpy(reinterpret_cast<char*>(&all[warp].held[i]) + first, &piece, bytes);
      }
    }
  }
  const Values result = use(all);
  meet();
  return result;
}

/// The same through the caller's `scratch`, if there is one, or else through the library's own shared memory.
template <Scope S, class Values, class Use, class... Scratch>
TEGEL_FN Values with_all_warps(const S& scope, const Values& own, [[maybe_unused]] Use use, const Scratch&... scratch) {
  using T = typename Values::value_type;
  using Table = RowMajor<Values::warps, Values::LineSpread::extent>;
  if constexpr (Values::warps == 1) {
    return own;
  } else if constexpr (sizeof...(Scratch) > 0) {
    const auto slots = (scratch.view(), ...);
    arch::demand(slots.extent(0) >= Values::warps && slots.extent(1) >= Values::LineSpread::extent,
                 "the reduction's shared memory has shape ", slots.shape(), ", but needs ", Table().shape());
    if constexpr (runs_alone<S>) return own;
    return pass_between_warps(
        thread_of(scope), own, slots, [&] { scope.barrier(); }, use);
  } else {
    constexpr Index bytes = Table().size() * sizeof(T);
    static_assert(bytes <= 32768 && !std::is_same_v<S, Team<Values::threads>>,
                  "several warps share each line of this Fragment; pass shared memory with a row for each of them");
    if constexpr (runs_alone<S>) {
      return own;
    } else {
      const Tensor<T, Table> slots(Trusted{}, static_cast<T*>(block_room<bytes>()), Table());
      return pass_between_warps(
          thread_of(scope), own, slots, [] { arch::rendezvous(); }, use);
    }
  }
}

template <int Along, Scope S, class F, class Op, class... Scratch>
TEGEL_FN LinesOf<F, Along> reduce_lines(const S& scope, const F& fragment, Op op, const Scratch&... scratch) {
  using Result = LinesOf<F, Along>;
  static_assert(sizeof...(Scratch) <= 1, "a reduction takes one tensor of shared memory, or none");
  const auto combined = [&](const auto& all) {
    auto totals = all[0];
    TEGEL_UNROLL
    for (int warp = 1; warp < Result::warps; ++warp) {
      if (!typename LinesOf<F, 1 - Along>::LineSpread{warp, 0}.holds(0)) continue;
      TEGEL_UNROLL
      for (int i = 0; i < Result::count; ++i) {
        if (Result::lines_of(thread_of(scope)).holds(i)) totals.held[i] = op(totals.held[i], all[warp].held[i]);
      }
    }
    return totals;
  };
  check_owner<F, S>();
  note_use(&fragment);
  const auto own = [&] {
    if constexpr (runs_alone<S>) {
      return reduce_alone<Along>(fragment, op);
    } else {
      return reduce_in_warps<Along>(thread_of(scope), fragment, op);
    }
  };
  const auto totals = with_all_warps(scope, own(), combined, scratch...);
  Result result;
  TEGEL_UNROLL
  for (int i = 0; i < Result::count; ++i) result.held[i] = static_cast<typename F::value_type>(totals.held[i]);
  return result;
}

/// Scans the part of each row that the thread's warp holds, and returns the totals of those parts.
template <class F, class Op>
TEGEL_FN auto scan_in_warps(const Thread& t, F& fragment, Op op) {
  using Rows = LinesOf<F, 0>;
  using T = typename F::value_type;
  constexpr int run = F::ColSpread::run;
  const int lane = Rows::lane_of(t);
  Rows totals{};
  TEGEL_UNROLL
  for (int i = 0; i < Rows::count; ++i) {
    TEGEL_UNROLL
    for (int first = 0; first < F::ColSpread::held; first += run) {
      T* const mine = &fragment.held[i][first];
      TEGEL_UNROLL
      for (int e = 1; e < run; ++e) mine[e] = op(mine[e - 1], mine[e]);
      T upto = first > 0 && lane == 0 ? op(totals.held[i], mine[run - 1]) : mine[run - 1];
      TEGEL_UNROLL
      for (int distance = 1; distance < Rows::lanes; distance *= 2) {
        const T other = shuffle_total<arch::Shuffle::up>(t, upto, distance * Rows::lane_step);
        if (lane >= distance) upto = op(other, upto);
      }
      const T before = shuffle_total<arch::Shuffle::up>(t, upto, Rows::lane_step % warp_size);
      TEGEL_UNROLL
      for (int e = 0; e < run; ++e) {
        if (first > 0 || lane > 0) mine[e] = op(lane > 0 ? before : totals.held[i], mine[e]);
      }
      const int last = t.lane() + (Rows::lanes - 1 - lane) * Rows::lane_step;
      totals.held[i] = shuffle_total<arch::Shuffle::index>(t, upto, last);
    }
  }
  return totals;
}

template <Scope S, class F, class Op>
TEGEL_FN F scan_along_rows(const S& scope, const F& fragment, Op op) {
  using T = typename F::value_type;
  using A = Widened<T, Op>;
  using Rows = PerRow<A, F>;
  note_use(&fragment);
  typename F::template With<A> wide{};
  visit_held<F>(scope,
                [&](int i, int j, int /*row*/, int /*col*/) { wide.held[i][j] = static_cast<A>(fragment.held[i][j]); });
  if constexpr (runs_alone<S>) {
    for (auto& row : wide.held) {
      RunningTotal<A, Op> running(row[0], op);
      for (A& value : row) running.add(value), value = running.total().value;
    }
  } else {
    const Thread t = thread_of(scope);
    const int mine = Rows::warp_of(t);
    const Rows before = with_all_warps(scope, scan_in_warps(t, wide, op), [&](const auto& all) {
      Rows totals = all[0];
      TEGEL_UNROLL
      for (int warp = 1; warp + 1 < Rows::warps; ++warp) {
        if (warp < mine) totals = elementwise(op, totals, all[warp]);
      }
      return totals;
    });
    if (mine > 0) wide = elementwise(op, before, wide);
  }
  return elementwise([](const A& value) { return static_cast<T>(value); }, wide);
}

/// The values as a fragment in which each of the threads that share them has a row of its own.
template <class Values>
TEGEL_FN auto as_rows(const Values& values) {
  using Col = typename Values::LineSpread;
  constexpr int rows = arch::real_threads ? Values::warps * Values::lanes : 1;
  using Row = SpreadAxis<rows, Values::warps, Values::lanes, 1, !Col::major>;
  FragmentOver<typename Values::value_type, Row, Col, Values::threads> copies;
  TEGEL_UNROLL
  for (int i = 0; i < Values::count; ++i) copies.held[0][i] = values.held[i];
  return copies;
}

template <class T>
struct Placed {
  T value;
  int place;
};

/// The first column at which each row has the value that `op` selects.
template <Scope S, class F, Selecting Op>
TEGEL_FN PerRow<Index, F> place_in_rows(const S& scope, const F& fragment, Op op) {
  using T = typename F::value_type;
  const auto placed = [](T value, Index col) { return Placed<T>{value, static_cast<int>(col)}; };
  const auto chosen = [op](const Placed<T>& a, const Placed<T>& b) {
    const Placed<T> first = a.place < b.place ? a : b;
    const Placed<T> second = a.place < b.place ? b : a;
    return first.value != first.value || op(first.value, second.value) == first.value ? first : second;
  };
  const auto best =
      reduce_lines<0>(scope, elementwise(placed, fragment, numbered_lines<PerCol<Index, F>>(scope)), chosen);
  return elementwise([](const Placed<T>& one) { return Index{one.place}; }, best);
}

}  // namespace detail

/// Each row combined by an associative and commutative `op`. Where several warps share a row, a role needs `scratch`:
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

/// `initial` and all values of a `PerRow` or a `PerCol`, combined by an associative and commutative `op`.
template <Scope S, class Values, class T, class Op = plus>
TEGEL_FN auto block_reduce(const S& scope, const Values& source, T initial,
                           Op op = {}) requires(detail::is_line_values<Values>) {
  using Result = detail::Total<typename Values::value_type, T, Op>;
  using A = detail::Widened<Result, Op>;
  const auto wide = elementwise([](const auto& value) { return static_cast<A>(value); }, source);
  return static_cast<Result>(
      op(static_cast<A>(initial), detail::reduce_lines<0>(scope, detail::as_rows(wide), op).held[0]));
}

/// Each of those values combined with all before it, in order, by an associative `op`.
template <Scope S, class Values, class Op = plus>
TEGEL_FN Values block_scan(const S& scope, Values values, Op op = {}) requires(detail::is_line_values<Values>) {
  const auto totals = detail::scan_along_rows(scope, detail::as_rows(values), op);
  TEGEL_UNROLL
  for (int i = 0; i < Values::count; ++i) values.held[i] = totals.held[0][i];
  return values;
}

namespace block_level {

/// Each element combined with all before it in its row, in order, by an associative `op`.
template <Scope S, detail::HeldByThreads F, class Op = plus>
TEGEL_FN F scan_rows(const S& scope, const F& fragment, Op op = {}) {
  static_assert(detail::is_fragment<F>,
                "scan_rows takes a Fragment; for a PerRow or a PerCol write block_scan(blk, values)");
  if constexpr (detail::is_fragment<F>) {
    return detail::scan_along_rows(scope, fragment, op);
  } else {
    return fragment;
  }
}

/// The column of each row's greatest element, or its least: the first of equals, and a NaN before all.
template <Scope S, detail::AnyFragment F>
TEGEL_FN auto argmax_rows(const S& scope, const F& fragment) {
  return detail::place_in_rows(scope, fragment, maximum{});
}

template <Scope S, detail::AnyFragment F>
TEGEL_FN auto argmin_rows(const S& scope, const F& fragment) {
  return detail::place_in_rows(scope, fragment, minimum{});
}

}  // namespace block_level
}  // namespace TEGEL_NAMESPACE
