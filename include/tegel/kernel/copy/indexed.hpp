#pragma once

#include "tegel/kernel/atomic.hpp"
#include "tegel/kernel/copy/copy.hpp"

// Fragments whose rows lie where indices say, and fragments that are added to memory.
namespace TEGEL_NAMESPACE {
namespace detail {

/// How many rows some indices name. They are a tile of integers, or a PerRow of them.
template <class Indices>
TEGEL_FN constexpr Index rows_named() {
  static_assert(Indices::rank == 1 && std::is_integral_v<typename Indices::value_type>,
                "the indices are integers, one for each row: tile<64>(indices, i), or a PerRow");
  if constexpr (is_line_values<Indices>) {
    static_assert(Indices::along == 0, "these indices are a PerCol; transposed(indices) is a PerRow");
    return Indices::extent(0);
  } else {
    static_assert(Indices::capacity(0) != dyn, "the indices need a fixed count: tile<64>(indices, i)");
    return Indices::capacity(0) != dyn ? Indices::capacity(0) : 1;
  }
}

/// The index for each of the thread's rows of an F, or -1 where there is none.
template <class F, Scope S, class Indices>
TEGEL_FN PerRow<Index, F> index_per_row(const S& scope, const Indices& indices) {
  static_assert(rows_named<Indices>() == F::rows, "a fragment needs one index for each of its rows");
  if constexpr (is_line_values<Indices>) {
    return elementwise([](Index row, Index named) { return row < F::rows ? named : Index{-1}; },
                       numbered_lines<PerRow<Index, F>>(scope), indices);
  } else {
    return block_level::load<PerRow<Index, F>>(scope, indices.view(), fill(-1));
  }
}

/// Calls f(i, j, row, col, count) for each of the thread's runs: `count` of its elements from held[i][j] on lie inside
/// the table, from (row, col) on. A row whose index is missing or outside the table has none inside.
template <class F, int Run, Scope S, class Table, class Indices, class Visit>
TEGEL_FN void visit_indexed(const S& scope, const Table& table, const Indices& indices, Index col_tile, Visit f) {
  static_assert(Table::rank == 2, "rows are taken from a matrix");
  const auto rows = index_per_row<F>(scope, indices);
  const auto cols = F::cols_of(thread_of(scope));
  TEGEL_UNROLL
  for (int i = 0; i < rows.count; ++i) {
    TEGEL_UNROLL
    for (int j = 0; j < LinesOf<F, 1>::count; j += Run) {
      const int within = runs_alone<S> ? j : cols[j];
      const Index col = col_tile * F::cols + within;
      const Index count = tegel::min(tegel::min(table.extent(1) - col, F::cols - within), Run);
      f(i, j, rows.held[i], col, table.contains({rows.held[i], col}) && count > 0 ? static_cast<int>(count) : 0);
    }
  }
}

}  // namespace detail

namespace block_level {

/// The Fragment whose row r is tile `col_tile`, `Cols` wide, of row indices(r) of a table. What lies outside the table
/// or the indices is zero.
template <Index Cols, class As = void, Scope S, Viewable Table, class Indices>
TEGEL_FN auto gather_rows(const S& scope, const Table& table, const Indices& indices, Index col_tile = 0) {
  using T = std::conditional_t<std::is_void_v<As>, typename Table::value_type, As>;
  using F = Fragment<T, detail::rows_named<Indices>(), Cols, S::threads>;
  constexpr int run = detail::runs_alone<S> ? 1 : detail::widest_run<typename Table::value_type>(F::ColSpread::run);
  const auto from = table.view();
  const bool has_runs = Cols % run == 0 && detail::has_runs<run>(from, Const<1>{});
  F rows{};
  detail::visit_indexed<F, run>(scope, from, indices, col_tile, [&](int i, int j, Index row, Index col, int count) {
    detail::Array<T, run> values{};
    if (has_runs && count == run) {
      values = detail::load_run<T, run>(&from(row, col));
    } else {
      unroll<run>([&](auto e) {
        if (int{e} < count) values[e] = detail::element_as<T>(from(row, col + e));
      });
    }
    unroll<run>([&](auto e) { rows.held[i][j + e] = values[e]; });
  });
  return rows;
}

/// The reverse, with `atomic_add`, so that indices may repeat. What lies outside the table or the indices is skipped.
template <Scope S, detail::AnyFragment F, Viewable Table, class Indices>
TEGEL_FN void atomic_add_rows(const S& scope, const F& from, const Table& table, const Indices& indices,
                              Index col_tile = 0) {
  detail::note_use(&from);
  const auto to = table.view();
  detail::visit_indexed<F, 1>(scope, to, indices, col_tile, [&](int i, int j, Index row, Index col, int count) {
    if (count > 0) tegel::atomic_add(to(row, col), detail::element_as<typename Table::value_type>(from.held[i][j]));
  });
}

/// As `copy` to a tile from a fragment, or from the values for its rows or columns, but it adds each one atomically.
template <Scope S, detail::HeldByThreads F, Viewable To>
TEGEL_FN void atomic_add(const S& scope, const F& from, const To& tile) {
  const auto to = tile.view();
  detail::check_copy<detail::NoEdge>(from, to);
  for_each(scope, from, [&](const auto& value, auto... index) {
    if (to.contains({index...})) tegel::atomic_add(to(index...), detail::element_as<typename To::value_type>(value));
  });
}

}  // namespace block_level
}  // namespace TEGEL_NAMESPACE
