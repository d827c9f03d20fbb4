#pragma once

#include "tegel/stream/core/monoid.hpp"
#include "tegel/stream/core/targets.hpp"

// Where a target's type would lose part of a total, a scatter combines into a wider copy of it, and rounds once.
namespace TEGEL_NAMESPACE::detail::streams {

/// The type in which lanes of T take in values of V by `Op`. `Long` says that very many may land on one place.
template <class T, class V, class Op, bool Long>
constexpr auto wide_lane() {
  if constexpr (!Scalar<T> || !Scalar<V> || !BuiltInOperator<Op> || std::is_same_v<T, bool>) {
    return std::type_identity<T>{};
  } else if constexpr (Selecting<Op>) {
    // Any conversion but one that wraps keeps the order.
    constexpr bool keeps_order = Floating<T> || Floating<V> || (sizeof(T) > sizeof(V) && std::is_signed_v<T>) ||
                                 (sizeof(T) >= sizeof(V) && std::is_signed_v<T> == std::is_signed_v<V>);
    return std::conditional<keeps_order, T, Accumulator<V, T, Op>>{};
  } else if constexpr (Floating<T>) {
    return std::common_type<Computed<T>, Computed<V>, std::conditional_t<Long, double, float>>{};
  } else {
    return std::conditional<Floating<V>, double, T>{};
  }
}

template <class A, class T>
auto with_lanes_of(const WholeCells<T>& /*target*/) {
  return WholeCells<Shaped<A, width_of<T>>>{};
}

template <class A, class T, int... Lanes>
auto with_lanes_of(const SomeLanes<T, Lanes...>& /*target*/) {
  return SomeLanes<Vec<A, T::width>, Lanes...>{};
}

/// Copies a target to its wide copy, or back those elements that have changed.
template <class Target, class Wide>
struct CopyWide {
  Target target;
  Wide wide;
  bool back;

  TEGEL_FN void operator()(Thread t) const {
    const Index offset = target.offset_of(t.global.x);
    const auto before = static_cast<typename Wide::cell_type>(target.read(offset));
    if (!back) return wide.write(t.global.x, before);
    const auto after = wide.read(t.global.x);
    if (any(Mask<total_lanes<typename Wide::cell_type>>(after != before)))
      target.write(offset, element_as<typename Target::cell_type>(after));
  }
};

/// A target itself if it is wide enough, or else a wide copy in `scratch`.
template <class V, class Op, bool Long, class Target>
TEGEL_LAUNCHES auto wide_target(Queue& q, const Target& target, Index places, Buffer<unsigned char>& scratch) {
  using T = LaneOf<typename Target::value_type>;
  using A = typename decltype(wide_lane<T, LaneOf<V>, Op, Long>())::type;
  if constexpr (std::is_same_v<A, T>) {
    return target;
  } else {
    auto wide = with_lanes_of<A>(target);
    wide.element_bytes = sizeof *wide.data;
    scratch = q.allocate<unsigned char>(places * wide.element_bytes);
    wide.data = reinterpret_cast<decltype(wide.data)>(scratch.data());
    launch(q, Grid::over(places), CopyWide<Target, decltype(wide)>{target, wide, false});
    return wide;
  }
}

template <class Target, class Wide>
TEGEL_LAUNCHES void round_back(Queue& q, const Target& target, const Wide& wide, Index places) {
  if constexpr (!std::is_same_v<Target, Wide>)
    launch(q, Grid::over(places), CopyWide<Target, Wide>{target, wide, true});
}

template <Index I, Index N, class V>
using ResultFor = std::remove_cvref_t<decltype(result_for<I, N>(std::declval<const V&>()))>;

/// Calls f with targets that take in values of V by `Op` without loss, and leaves their totals in `targets`.
template <class V, class Op, bool Long, Index... I, class... Out, class F>
TEGEL_LAUNCHES void with_wide_targets(Queue& q, const OutputList<std::integer_sequence<Index, I...>, Out...>& targets,
                                      Index places, F f) {
  constexpr Index count = sizeof...(Out);
  Buffer<unsigned char> scratch[count];
  const auto wide =
      outputs(wide_target<ResultFor<I, count, V>, Op, Long>(q, slot<I>(targets.leaves), places, scratch[I])...);
  f(wide);
  (round_back(q, slot<I>(targets.leaves), slot<I>(wide.leaves), places), ...);
}

}  // namespace TEGEL_NAMESPACE::detail::streams
