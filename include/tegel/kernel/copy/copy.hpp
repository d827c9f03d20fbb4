#pragma once

#include "tegel/kernel/collective.hpp"
#include "tegel/kernel/copy/fragment.hpp"
#include "tegel/kernel/fragment/elementwise.hpp"
#include "tegel/tensor/registers.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// What the type of one side of a copy says of an axis: a number, `dyn` or `up_to<N>`.
template <class X>
TEGEL_FN constexpr Index extent_for_copy(Index axis) {
  if constexpr (is_fragment<X> || is_line_values<X>) {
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
  static_assert(!has_edge || !(is_fragment<From> || is_line_values<From>),
                "a Fragment has no edge, so its copy takes no edge rule");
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

/// A fragment or a window as it is, and anything else as a tensor.
template <class X>
TEGEL_FN constexpr decltype(auto) copy_side(X& side) {
  if constexpr (Viewable<X>) {
    return side.view();
  } else {
    using Plain = std::remove_const_t<X>;
    static_assert(is_fragment<Plain> || is_line_values<Plain> || is_window<Plain>,
                  "copy takes tensors, windows and fragments");
    return side;
  }
}

/// Returns whether copies may still be in flight.
template <Scope S, class From, class Target, class Edge>
TEGEL_FN bool start_copy(const S& scope, const From& from, Target&& to, Edge edge) {
  using To = std::remove_cvref_t<Target>;
  if constexpr (is_fragment<To> && is_fragment<From>) {
    check_owner<From, S>();
    using T = typename To::value_type;
    to = respread<To>(elementwise([](const auto& value) { return element_as<T>(value); }, from));
  } else if constexpr (is_fragment<To>) {
    note_use(&to);
    load_fragment(scope, from, to, edge);
  } else if constexpr (is_line_values<To>) {
    static_assert(!is_line_values<From>, "use = or elementwise to copy one PerRow or PerCol to another");
    check_owner<To, S>();
    load_lines(scope, from, to, edge);
  } else if constexpr (std::is_const_v<typename To::element_type>) {
    static_assert(!std::is_const_v<typename To::element_type>, "cannot write to a tensor of const elements");
  } else if constexpr (is_fragment<From>) {
    note_use(&from);
    store_fragment(scope, from, to);
  } else if constexpr (is_line_values<From>) {
    check_owner<From, S>();
    for_each(scope, from, [&](const auto& value, int i) { to.store(i, element_as<typename To::value_type>(value)); });
  } else if constexpr (is_window<From>) {
    if (is_interior(from)) return start_copy(scope, interior(from), to, edge);
    for_each(scope, from.shape(),
             [&](auto... i) { to.store({i...}, load_as<typename To::value_type>(from, {i...}, edge)); });
  } else if constexpr (is_window<To>) {
    if (is_interior(to)) return start_copy(scope, from, interior(to), edge);
    for_each(scope, to.shape(),
             [&](auto... i) { to.store({i...}, load_as<typename To::value_type>(from, {i...}, edge)); });
  } else {
    return Copier<From, To, Edge>(from, to, edge).run(scope);
  }
  return false;
}

template <Scope S, class From, class To, class Edge>
TEGEL_FN bool start_checked_copy(const S& scope, From& from, To& to, Edge edge) {
  static_assert(!is_registers<To>,
                "the block shares a copy out, but Registers are one thread's; use assign, or a Fragment");
  TEGEL_COLLECTIVE("copy", scope, from, to);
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

/// The block copies `from` to `to`: tensors, windows, fragments, or a `PerRow` or `PerCol`, of one shape and not
/// overlapping. Elements are converted. Past the source's edge they come from `edge`; past the target's they are
/// skipped. Each access is as wide as both sides' alignment allows. A barrier must follow before the target is read,
/// unless it is a fragment.
template <Scope S, class From, class To, class Edge = detail::NoEdge>
TEGEL_FN void copy(const S& scope, From&& from, To&& to, Edge edge = {}) {
  if (detail::start_checked_copy(scope, from, to, edge)) {
    commit_copies(scope);
    wait_copies(scope);
  }
}

namespace block_level {

/// A tile as a Fragment of its shape, with elements of As if that is a number. As may also be the type of the whole
/// result: a `Fragment`, or for a tensor of rank 1 a `PerRow` or a `PerCol`.
template <class As = void, Scope S, class From, class Edge = detail::NoEdge>
TEGEL_FN auto load(const S& scope, const From& from, Edge edge = {}) {
  if constexpr (detail::HeldByThreads<As>) {
    As to;
    if constexpr (detail::arch::real_threads) to = As{};  // or the spare places of a thread stay undefined
    copy(scope, from, to, edge);
    return to;
  } else {
    static_assert(detail::static_threads<S> > 0, "load needs a Block; a Thread has load_vector");
    static_assert(From::rank == 2, "load makes a Fragment of a matrix; for rank 1 write load<PerCol<float, F>>(...)");
    constexpr Index rows = From::capacity(0);
    constexpr Index cols = From::capacity(From::rank - 1);
    static_assert(rows != dyn && cols != dyn,
                  "load needs a static shape; write load(blk, tile<64, 64>(m, i, j), fill(0))");
    if constexpr (detail::static_threads < S >> 0 && From::rank == 2 && rows != dyn && cols != dyn) {
      using T = std::conditional_t<std::is_void_v<As>, typename From::value_type, As>;
      return block_level::load<Fragment<T, rows, cols, S::threads>>(scope, from, edge);
    }
  }
}

}  // namespace block_level

}  // namespace TEGEL_NAMESPACE
