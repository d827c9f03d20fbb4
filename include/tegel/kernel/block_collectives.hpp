#pragma once

#include "tegel/kernel/copy/run.hpp"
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

template <class T>
struct Prefix {
  /// All before the calling thread, and all of the block.
  Maybe<T> before;
  T total;
};

template <class T, class Op>
TEGEL_FN Prefix<T> block_prefix(const Thread& t, const T& value, Op op) {
  const T scanned = scan_of_lanes(t, value, op);
  const Maybe<T> in_warp{shuffle_total<arch::Shuffle::up>(t, scanned, 1), t.lane() > 0};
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
  using A = detail::Widened<T, Op>;
  const A of_warp = detail::reduce_to_first_lane(t, static_cast<A>(value), op);
  return detail::through_slots(t.lane() == 0, t.warp(), of_warp, [&](const A* slots) {
    A total = slots[0];
    for (int warp = 1; warp < detail::warps_of(t); ++warp) total = op(total, slots[warp]);
    return static_cast<T>(total);
  });
}

/// The values of threads 0 up to and with this one, combined.
template <class T, class Op = plus>
TEGEL_FN T block_scan(const Thread& t, T value, Op op = {}) requires(!Viewable<T>) {
  const auto wide = static_cast<detail::Widened<T, Op>>(value);
  const auto before = detail::block_prefix(t, wide, op).before;
  return before.present ? static_cast<T>(op(before.value, wide)) : value;
}

/// `initial` and the values of the threads before this one, combined.
template <class T, class Op = plus>
TEGEL_FN T block_exclusive_scan(const Thread& t, T value, std::type_identity_t<T> initial, Op op = {}) {
  using A = detail::Widened<T, Op>;
  const auto before = detail::block_prefix(t, static_cast<A>(value), op).before;
  return before.present ? static_cast<T>(op(static_cast<A>(initial), before.value)) : initial;
}

/// The value of the thread whose `number()` is `source`, which must exist.
template <class T>
TEGEL_FN T block_broadcast(const Thread& t, T value, int source) {
  detail::arch::demand(0 <= source && source < t.count(), "there is no thread ", source, " in a block of ", t.count());
  TEGEL_COLLECTIVE("block_broadcast", t, source);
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

/// A tensor whose elements are f of another's.
template <class V, class F>
struct Transformed {
  using value_type = std::remove_cvref_t<decltype(std::declval<const F&>()(std::declval<typename V::value_type>()))>;
  static constexpr int rank = V::rank;
  V source;
  F f;

  TEGEL_FN V view() const { return source; }
  template <class... I>
  TEGEL_FN value_type operator()(I... at) const {
    return f(source(at...));
  }
};

#ifdef TEGEL_CHECKED
/// An operator of the user's that must commute. That is tried where no rounding can be to blame.
template <class Op>
struct BothWays {
  BothWays(const Op& given) : op(given) {}

  Op op;
  template <class T>
  T operator()(const T& a, const T& b) const {
    const auto result = static_cast<T>(op(a, b));
    if constexpr (std::has_unique_object_representations_v<T> && (std::is_integral_v<T> || !Number<T>)) {
      const auto swapped = static_cast<T>(op(b, a));
      hooks::checker::compare_orders(&result, &swapped, sizeof(T));
    }
    return result;
  }
};

template <class Op>
using Commuting = std::conditional_t<BuiltInOperator<Op>, Op, BothWays<Op>>;
#else
template <class Op>
using Commuting = Op;
#endif

/// The calling thread's share of a tensor or a fragment, combined in any order. `any` is as for `RunningTotal`.
template <Scope S, class Source, class A, class Op>
TEGEL_FN Maybe<A> fold_share(const S& scope, const Source& source, const A& any, Op op) {
  RunningTotal<A, Op> running(any, op);
  if constexpr (!runs_alone<S>) {
    const auto take = [&](const auto& value, auto... /*where*/) { running.add(static_cast<A>(value)); };
    if constexpr (AnyFragment<Source>) {
      for_each(scope, source, take);
    } else {
      for_each(scope, source.view().shape(), [&](auto... i) { take(source(i...)); });
    }
  } else if constexpr (AnyFragment<Source>) {
    for (const auto& row : source.held) {
      const auto get = [&](Index j) { return row[j]; };
      running.add(fold_row<A>(Source::cols, get, op));
    }
  } else {
    constexpr int last = Source::rank - 1;
    constexpr Index step = Index{32} * piece_length;
    auto rows = source.view().shape();
    const Index length = rows[last];
    rows[last] = 1;
    share_out<last>(scope, rows, [&](auto at) {
      for (Index first = 0; first < length; first += step) {
        const auto get = [&](Index j) { return at[last] = first + j, source(at); };
        running.add(fold_row<A>(length - first < step ? length - first : step, get, op));
      }
    });
  }
  return running.total();
}

}  // namespace detail

/// `initial` and all elements of a tensor or a fragment, combined in any order by an associative and commutative `op`.
/// The whole block gets the result. It has initial's type, or a wider one where the elements need that.
template <Scope S, class Source, class T, class Op = plus>
TEGEL_FN auto block_reduce(const S& scope, const Source& source, T initial,
                           Op op = {}) requires(Viewable<const Source> || detail::AnyFragment<Source>) {
  detail::demand_whole_block<S>();
  TEGEL_COLLECTIVE("block_reduce", scope, source);
  using Result = detail::Total<typename Source::value_type, T, Op>;
  using Wide = detail::Widened<Result, Op>;
  using A =
      std::conditional_t<std::is_same_v<Op, plus>, detail::Accumulator<typename Source::value_type, Wide, Op>, Wide>;
  const auto start = static_cast<Wide>(initial);
  detail::Maybe<A> all = detail::fold_share(scope, source, detail::element_as<A>(start), op);
  if constexpr (!detail::runs_alone<S>)
    all = block_reduce(detail::thread_of(scope), all, detail::OnMaybe<detail::Commuting<Op>>{op});
  return all.present ? static_cast<Result>(op(start, static_cast<Wide>(all.value))) : static_cast<Result>(initial);
}

/// The same for f of each element of a tensor, which is stored nowhere.
template <Scope S, Viewable Source, class T, class Op, class F>
TEGEL_FN auto block_reduce(const S& scope, const Source& source, T initial, Op op, F f) {
  return block_reduce(scope, detail::Transformed<detail::ViewOf<const Source>, F>{source.view(), f}, initial, op);
}

/// target(i) = source(0), ..., source(i) combined in order, for two tensors of rank 1 and one extent. They may be the
/// same. A barrier must follow before `target` is read.
template <Scope S, Viewable Source, Viewable Target, class Op = plus>
TEGEL_FN void block_scan(const S& scope, const Source& source, const Target& target, Op op = {}) {
  static_assert(Source::rank == 1 && Target::rank == 1, "block_scan needs tensors of rank 1");
  detail::demand_whole_block<S>();
  TEGEL_COLLECTIVE("block_scan", scope, source, target);
  using In = typename Source::value_type;
  using Out = typename Target::value_type;
  using A = std::conditional_t<detail::BuiltInOperator<Op>, detail::Accumulator<In, Out, Op>,
                               detail::Widened<detail::Total<In, Out, Op>, Op>>;
  detail::arch::demand(source.size() == target.size(), "block_scan: the source has ", source.size(),
                       " elements, but the target has ", target.size());
  const Index count = source.size() < target.size() ? source.size() : target.size();
  const detail::OnMaybe<Op> merge{op};
  detail::RunningTotal<A, Op> carry(A{}, op);
  if constexpr (detail::runs_alone<S>) {
    for (Index i = 0; i < count;) {
      const detail::Maybe<A> earlier = carry.total();
      detail::Maybe<A> piece{A{}, false};
      for (const Index end = i + detail::piece_length; i < end && i < count; ++i) {
        piece = merge(piece, {static_cast<A>(source(i)), true});
        target(i) = detail::element_as<Out>(merge(earlier, piece).value);
      }
      carry.add(piece.value);
    }
  } else {
    const Thread t = detail::thread_of(scope);
    for (Index first = 0; first < count; first += t.count()) {
      const Index i = first + t.number();
      const A value = i < count ? static_cast<A>(source(i)) : A{};  // spare threads come last, and affect nothing
      const detail::Prefix<A> prefix = detail::block_prefix(t, value, op);
      if (i < count)
        target(i) = detail::element_as<Out>(merge(carry.total(), merge(prefix.before, {value, true})).value);
      carry.add(prefix.total);
    }
  }
}

}  // namespace TEGEL_NAMESPACE
