#pragma once

#include "tegel/kernel/for_each.hpp"
#include "tegel/kernel/fragment/fragment.hpp"
#include "tegel/kernel/warp.hpp"
#include "tegel/tensor/tensor.hpp"

// Reductions, scans and broadcasts over a block: of one value a thread in a thread-level kernel, and of a tensor or a
// fragment in either kind. On a GPU each type of value takes 32 times its size in shared memory. They are no
// substitute for a barrier.
namespace TEGEL_NAMESPACE {
namespace detail {

/// These collectives wait for the whole block, and so a role cannot call them.
template <Scope S>
TEGEL_FN constexpr void demand_whole_block() {
  static_assert(!std::is_same_v<S, Team<static_threads<S>>>,
                "block_reduce, block_scan and block_broadcast need the whole block; in a role use reduce_rows");
}

TEGEL_FN constexpr int warps_of(const Thread& t) { return (t.count() + warp_size - 1) / warp_size; }

/// Lets the threads for which `gives` holds put a value in a slot, and returns read(slots) once all have.
template <class T, class Read>
TEGEL_FN auto through_slots(bool gives, int slot, const T& value, Read read) {
  static_assert(std::is_trivially_copyable_v<T>, "threads exchange only trivially copyable values");
  T* const slots = arch::warp_slots<T>();
  if (gives) slots[slot] = value;
  arch::rendezvous();
  const auto result = read(slots);
  arch::rendezvous();
  return result;
}

/// A value that a thread may lack, so that no operator needs an identity.
template <class T>
struct Maybe {
  T value;
  bool present;
};

template <class Op>
struct OnMaybe {
  Op op;
  template <class T>
  TEGEL_FN Maybe<T> operator()(const Maybe<T>& a, const Maybe<T>& b) const {
    if (a.present && b.present) return {op(a.value, b.value), true};
    return a.present ? a : b;
  }
};

template <class T>
struct Prefix {
  /// All before the calling thread, and all of the block.
  Maybe<T> before;
  T total;
};

template <class T, class Op>
TEGEL_FN Prefix<T> block_prefix(const Thread& t, const T& value, Op op) {
  const T scanned = warp_scan(t, value, op);
  const Maybe<T> in_warp{shuffle_lanes<arch::Shuffle::up>(t, scanned, 1), t.lane() > 0};
  return through_slots(t.lane() == lanes_of(t) - 1, t.warp(), scanned, [&](const T* slots) {
    Prefix<T> prefix{in_warp, slots[0]};
    for (int warp = 1; warp < warps_of(t); ++warp) {
      if (warp == t.warp()) prefix.before = OnMaybe<Op>{op}(Maybe<T>{prefix.total, true}, in_warp);
      prefix.total = op(prefix.total, slots[warp]);
    }
    return prefix;
  });
}

}  // namespace detail

/// All threads' values combined in thread order by an associative `op`. Every thread gets the result.
template <class T, class Op = plus>
TEGEL_FN T block_reduce(const Thread& t, T value, Op op = {}) requires(!Viewable<T>) {
  return detail::through_slots(t.lane() == 0, t.warp(), detail::reduce_to_first_lane(t, value, op),
                               [&](const T* slots) {
                                 T total = slots[0];
                                 for (int warp = 1; warp < detail::warps_of(t); ++warp) total = op(total, slots[warp]);
                                 return total;
                               });
}

/// The values of threads 0 up to and with this one, combined.
template <class T, class Op = plus>
TEGEL_FN T block_scan(const Thread& t, T value, Op op = {}) requires(!Viewable<T>) {
  const detail::Maybe<T> before = detail::block_prefix(t, value, op).before;
  return before.present ? op(before.value, value) : value;
}

/// `initial` and the values of the threads before this one, combined.
template <class T, class Op = plus>
TEGEL_FN T block_exclusive_scan(const Thread& t, T value, std::type_identity_t<T> initial, Op op = {}) {
  const detail::Maybe<T> before = detail::block_prefix(t, value, op).before;
  return before.present ? op(initial, before.value) : initial;
}

/// The value of the thread whose `number()` is `source`, which must exist.
template <class T>
TEGEL_FN T block_broadcast(const Thread& t, T value, int source) {
  detail::arch::demand(0 <= source && source < t.count(), "there is no thread ", source, " in a block of ", t.count());
  return detail::through_slots(t.number() == source, 0, value, [](const T* slots) { return slots[0]; });
}

/// Calls f() in one thread, and gives its result to all.
template <Scope S, class F>
TEGEL_FN auto block_broadcast(const S& scope, F f) {
  detail::demand_whole_block<S>();
  if constexpr (detail::runs_alone<S>) {
    return f();
  } else {
    const Thread t = detail::thread_of(scope);
    return block_broadcast(t, t.number() == 0 ? f() : decltype(f()){}, 0);
  }
}

namespace detail {

/// Folds `count` values into `total`, in independent chains that the compiler can vectorise.
template <class T, class Get, class Op>
TEGEL_FN void fold_row(T& total, Index count, Get get, Op op) {
  constexpr Index chains = 32;
  const Index chained = count >= 2 * chains ? count - count % chains : 0;
  if (chained > 0) {
    T partial[chains];
    for (Index j = 0; j < chains; ++j) partial[j] = static_cast<T>(get(j));
    for (Index i = chains; i < chained; i += chains) {
      for (Index j = 0; j < chains; ++j) partial[j] = op(partial[j], static_cast<T>(get(i + j)));
    }
    for (const T& value : partial) total = op(total, value);
  }
  for (Index i = chained; i < count; ++i) total = op(total, static_cast<T>(get(i)));
}

}  // namespace detail

/// `initial` and all elements of a tensor or a fragment, converted to initial's type and combined in any order by an
/// associative and commutative `op`. The whole block gets the result.
template <Scope S, class Source, class T, class Op = plus>
TEGEL_FN T block_reduce(const S& scope, const Source& source, T initial,
                        Op op = {}) requires(Viewable<const Source> || detail::AnyFragment<Source>) {
  detail::demand_whole_block<S>();
  if constexpr (!detail::runs_alone<S>) {
    const detail::OnMaybe<Op> merge{op};
    detail::Maybe<T> mine{initial, false};
    const auto take = [&](const auto& value, auto... /*where*/) { mine = merge(mine, {static_cast<T>(value), true}); };
    if constexpr (detail::AnyFragment<Source>) {
      for_each(scope, source, take);
    } else {
      for_each(scope, source.view().shape(), [&](auto... i) { take(source(i...)); });
    }
    return merge({initial, true}, block_reduce(detail::thread_of(scope), mine, merge)).value;
  } else if constexpr (detail::AnyFragment<Source>) {
    for (const auto& row : source.held)
      detail::fold_row(
          initial, Source::cols, [&](Index j) { return row[j]; }, op);
    return initial;
  } else {
    constexpr int last = Source::rank - 1;
    auto rows = source.view().shape();
    const Index length = rows[last];
    rows[last] = 1;
    detail::share_out<last>(scope, rows, [&](auto at) {
      detail::fold_row(
          initial, length, [&](Index j) { return at[last] = j, source(at); }, op);
    });
    return initial;
  }
}

/// target(i) = source(0), ..., source(i) combined in order, for two tensors of rank 1 and one extent. They may be the
/// same. A barrier must follow before `target` is read.
template <Scope S, Viewable Source, Viewable Target, class Op = plus>
TEGEL_FN void block_scan(const S& scope, const Source& source, const Target& target, Op op = {}) {
  static_assert(Source::rank == 1 && Target::rank == 1, "block_scan needs tensors of rank 1");
  detail::demand_whole_block<S>();
  using T = typename Target::value_type;
  detail::arch::demand(source.size() == target.size(), "block_scan: the source has ", source.size(),
                       " elements, but the target has ", target.size());
  const Index count = source.size() < target.size() ? source.size() : target.size();
  const detail::OnMaybe<Op> merge{op};
  detail::Maybe<T> carry{T{}, false};
  if constexpr (detail::runs_alone<S>) {
    for (Index i = 0; i < count; ++i) target(i) = (carry = merge(carry, {static_cast<T>(source(i)), true})).value;
  } else {
    const Thread t = detail::thread_of(scope);
    for (Index first = 0; first < count; first += t.count()) {
      const Index i = first + t.number();
      const T value = i < count ? static_cast<T>(source(i)) : T{};  // spare threads come last, and affect nothing
      const detail::Prefix<T> prefix = detail::block_prefix(t, value, op);
      if (i < count) target(i) = merge(merge(carry, prefix.before), {value, true}).value;
      carry = merge(carry, {prefix.total, true});
    }
  }
}

}  // namespace TEGEL_NAMESPACE
