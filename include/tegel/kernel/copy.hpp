#pragma once

#include "tegel/kernel/copier.hpp"
#include "tegel/kernel/fragment.hpp"
#include "tegel/tensor/window.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// What the type of one side of a copy says of an axis: a number, `dyn` or `up_to<N>`.
template <class X>
TEGEL_FN constexpr Index extent_for_copy(Index axis) {
  if constexpr (is_fragment<X>) {
    return X::extent(axis);
  } else if constexpr (is_window<X>) {
    return X::capacity(axis) == dyn ? dyn : -X::capacity(axis);
  } else {
    return X::layout_type::static_extent(axis);
  }
}

/// Refuses a copy that would drop elements, or would need some that it has no rule for.
template <class Edge, class From, class To>
TEGEL_FN void check_copy(const From& from, const To& to) {
  constexpr bool has_edge = !std::is_same_v<Edge, NoEdge>;
  static_assert(!has_edge || EdgeRule<Edge>, "copy's last argument must be fill(value), clamped or wrapped");
  static_assert(From::rank == To::rank && To::rank > 0, "copy needs a source and a target of one rank, at least 1");
  static_assert(has_edge || !is_window<From>,
                "the source may end at an edge: give copy fill(value), clamped or wrapped");
  unroll<To::rank>([&]<Index I>(Const<I>) {
    constexpr Index source = extent_for_copy<From>(I);
    constexpr Index target = extent_for_copy<To>(I);
    static_assert(source == dyn || target == dyn || capacity_of(source) == capacity_of(target) ||
                      (has_edge && !is_window<From> && capacity_of(source) < capacity_of(target)),
                  "copy needs a source and a target of one shape");
    static_assert(has_edge || !is_bounded(source) || target < 0,
                  "the source may end at an edge: give copy fill(value), clamped or wrapped");
    const bool too_long = from.extent(I) > (is_bounded(target) ? capacity_of(target) : to.extent(I));
    const bool too_short = from.extent(I) < to.extent(I) && (!has_edge || is_window<From>);
    if constexpr (source == dyn || target == dyn || !has_edge) {
      arch::demand(!too_long && !too_short, "copy: on axis ", I, " the source has extent ", from.extent(I),
                   ", but the target has ", to.extent(I));
    }
  });
}

/// The element at any coordinate, as a T. A fill goes straight to T, which may hold what the source's type does not.
template <class T, class V, class Edge>
TEGEL_FN T load_as(const V& from, const Coord<V::rank>& at, [[maybe_unused]] Edge edge) {
  if constexpr (std::is_same_v<Edge, NoEdge>) {
    return load_as<T>(from, at, fill(T{}));
  } else if constexpr (is_fill<Edge>) {
    if (!from.contains(at)) return static_cast<T>(edge.value);
    return with_indices<V::rank>([&](auto... axis) { return static_cast<T>(from(at[axis]...)); });
  } else {
    return static_cast<T>(from.load(at, edge));
  }
}

/// Moves a fragment from or to a tensor that holds all of it, in runs. Returns false where the tensor does not.
template <class F, Scope S, class V, class Move>
TEGEL_FN bool move_runs(const S& scope, const V& t, Move move) {
  if constexpr (is_window<V> || runs_alone<S> || !F::RowSpread::exact || !F::ColSpread::exact) {
    return false;
  } else {
    constexpr int width = widest_run<typename V::value_type>(F::ColSpread::run);
    if (t.shape() != Coord{F::rows, F::cols} || !has_runs<width>(t, Const<1>{})) return false;
    const auto rows = F::rows_of(thread_of(scope));
    const auto cols = F::cols_of(thread_of(scope));
    TEGEL_UNROLL
    for (int i = 0; i < F::RowSpread::held; ++i) {
      TEGEL_UNROLL
      for (int j = 0; j < F::ColSpread::held; j += width) {
        move(Const<width>{}, i, j, address_of(t, {rows[0], cols[0]}, {rows.step(i), cols.step(j)}));
      }
    }
    return true;
  }
}

template <Scope S, class F, class To>
TEGEL_FN void store_fragment(const S& scope, const F& from, const To& to) {
  using T = typename To::value_type;
  const bool done = move_runs<F>(scope, to, [&]<Index Width>(Const<Width>, int i, int j, T* address) {
    store_run(address, with_indices<Width>(
                           [&](auto... e) { return Array<T, Width>{{static_cast<T>(from.held[i][j + e])...}}; }));
  });
  if (done) return;
  if constexpr (runs_alone<S> && !is_window<To>) {
    check_owner<F, S>();
    for_each(scope, to.shape(), [&](Index i, Index j) { to(i, j) = static_cast<T>(from.held[i][j]); });
  } else {
    for_each(scope, from, [&](const auto& value, int row, int col) { to.store({row, col}, static_cast<T>(value)); });
  }
}

template <Scope S, class From, class F, class Edge>
TEGEL_FN void load_fragment(const S& scope, const From& from, F& to, Edge edge) {
  using T = typename F::value_type;
  const bool done = move_runs<F>(scope, from, [&]<Index Width>(Const<Width>, int i, int j, const auto* address) {
    const Array<T, Width> run = load_run<T, Width>(address);
    unroll<Width>([&](auto e) { to.held[i][j + e] = run[e]; });
  });
  if (done) return;
  if constexpr (runs_alone<S> && !is_window<From>) {
    if (from.shape() == Coord{F::rows, F::cols}) {
      return for_each(scope, to, [&](T& value, int row, int col) { value = static_cast<T>(from(row, col)); });
    }
  }
  for_each(scope, to, [&](T& value, int row, int col) { value = load_as<T>(from, {row, col}, edge); });
}

/// A fragment or a window as it is, and anything else as a tensor.
template <class X>
TEGEL_FN constexpr decltype(auto) copy_side(X& side) {
  if constexpr (Viewable<X>) {
    return side.view();
  } else {
    static_assert(AnyFragment<X> || is_window<std::remove_const_t<X>>, "copy takes tensors, windows and fragments");
    return side;
  }
}

/// Returns whether copies may still be in flight.
template <Scope S, class From, class Target, class Edge>
TEGEL_FN bool start_copy(const S& scope, const From& from, Target&& to, Edge edge) {
  using To = std::remove_cvref_t<Target>;
  if constexpr (is_fragment<To>) {
    static_assert(!is_fragment<From>, "use for_each(blk, a, b, f) to copy one fragment to another");
    load_fragment(scope, from, to, edge);
  } else if constexpr (std::is_const_v<typename To::element_type>) {
    static_assert(!std::is_const_v<typename To::element_type>, "cannot write to a tensor of const elements");
  } else if constexpr (is_fragment<From>) {
    store_fragment(scope, from, to);
  } else if constexpr (is_window<From>) {
    if (from.is_inside()) return start_copy(scope, from.inside(), to, edge);
    for_each(scope, from.shape(),
             [&](auto... i) { to.store({i...}, load_as<typename To::value_type>(from, {i...}, edge)); });
  } else if constexpr (is_window<To>) {
    if (to.is_inside()) return start_copy(scope, from, to.inside(), edge);
    for_each(scope, to.shape(),
             [&](auto... i) { to.store({i...}, load_as<typename To::value_type>(from, {i...}, edge)); });
  } else {
    return Copier<From, To, Edge>(from, to, edge).run(scope);
  }
  return false;
}

template <Scope S, class From, class To, class Edge>
TEGEL_FN bool start_checked_copy(const S& scope, From& from, To& to, Edge edge) {
  check_copy<Edge>(copy_side(from), copy_side(to));
  return start_copy(scope, copy_side(from), copy_side(to), edge);
}

}  // namespace detail

/// Closes a group: the `copy_async` calls since the last commit. A group may be empty.
template <Scope S>
TEGEL_FN void commit_copies(const S& /*scope*/) {
  detail::arch::commit_copies();
}

/// Waits until at most the newest `Pending` groups are unfinished. A barrier must follow before their targets are read.
template <int Pending = 0, Scope S>
TEGEL_FN void wait_copies(const S& /*scope*/) {
  detail::arch::wait_copies<Pending>();
}

/// As `copy`, but it may go on in the background until `commit_copies` and `wait_copies`.
template <Scope S, class From, class To, class Edge = detail::NoEdge>
TEGEL_FN void copy_async(const S& scope, From&& from, To&& to, Edge edge = {}) {
  detail::start_checked_copy(scope, from, to, edge);
}

/// The block copies `from` to `to`: tensors, windows or fragments of one shape that do not overlap. Elements are
/// converted. Past the source's edge they come from `edge`; past the target's they are skipped. Each access is as wide
/// as both sides' alignment allows. A barrier must follow before the target is read, unless it is a fragment.
template <Scope S, class From, class To, class Edge = detail::NoEdge>
TEGEL_FN void copy(const S& scope, From&& from, To&& to, Edge edge = {}) {
  if (detail::start_checked_copy(scope, from, to, edge)) {
    commit_copies(scope);
    wait_copies(scope);
  }
}

}  // namespace TEGEL_NAMESPACE
