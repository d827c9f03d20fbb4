#pragma once

#include "tegel/kernel/warp.hpp"
#include "tegel/numeric/integer_math.hpp"

// Collectives among some lanes of a warp. The whole warp still calls them together, so that they mean the same on every
// back end, but each lane may name another set.
namespace TEGEL_NAMESPACE {

/// Bit i stands for lane i. Each lane of a set names that same set; a lane outside it may name it too.
struct LaneMask {
  std::uint32_t bits;
};

namespace detail {

/// The highest of the set's lanes below `end`, or -1.
TEGEL_FN int last_lane(const Thread& t, LaneMask set, int end) {
  const std::uint64_t below = (std::uint64_t{1} << (end < lanes_of(t) ? end : lanes_of(t))) - 1;
  return 31 - static_cast<int>(clz(static_cast<std::uint32_t>(set.bits & below)));
}

/// The values of the set's lanes below `end`, combined; `own` where there are none. In each round a lane adds the total
/// of the lane that it points to, and then points to where that one did.
template <class T, class Op>
TEGEL_FN T total_below(const Thread& t, LaneMask set, const T own, Op op, int end) {
  const int last = last_lane(t, set, end);
  if constexpr (arch::on_host) {
    const int neighbours[] = {last, last_lane(t, set, t.lane())};
    for (const int other : neighbours) {
      const std::uint32_t bits = shuffle_lanes<arch::Shuffle::index>(t, set.bits, other < 0 ? t.lane() : other);
      arch::demand(bits == set.bits, "lane ", t.lane(), " names lane ", other,
                   " in its LaneMask, but that has another");
    }
  }
  T total = own;
  int before = last_lane(t, set, t.lane());
  TEGEL_UNROLL
  for (int round = 0; round < 5; ++round) {
    const int source = before < 0 ? t.lane() : before;
    const T other = shuffle_total<arch::Shuffle::index>(t, total, source);
    if (before >= 0) total = op(other, total);
    before = shuffle_lanes<arch::Shuffle::index>(t, before, source);
  }
  return shuffle_total<arch::Shuffle::index>(t, total, last < 0 ? t.lane() : last);
}

}  // namespace detail

/// The lanes whose integer `key` equals this one's.
template <detail::Integer K>
TEGEL_FN LaneMask warp_match(const Thread& t, K key) {
  if constexpr (detail::arch::sm != 0) {
    return {detail::arch::match(static_cast<std::conditional_t<sizeof(K) <= 4, unsigned, unsigned long long>>(key))};
  } else {
    std::uint32_t same = 0;
    for (int lane = 0; lane < detail::lanes_of(t); ++lane)
      same |= std::uint32_t{warp_shuffle(t, key, lane) == key} << lane;
    return {same};
  }
}

/// The values of the set's lanes, combined in lane order. With an empty set a lane keeps its own.
template <class T, class Op = plus>
TEGEL_FN T warp_reduce(const Thread& t, LaneMask set, T value, Op op = {}) {
  return static_cast<T>(detail::total_below(t, set, static_cast<detail::Widened<T, Op>>(value), op, warp_size));
}

/// The same for those up to and with this one.
template <class T, class Op = plus>
TEGEL_FN T warp_scan(const Thread& t, LaneMask set, T value, Op op = {}) {
  return static_cast<T>(detail::total_below(t, set, static_cast<detail::Widened<T, Op>>(value), op, t.lane() + 1));
}

/// `initial` and the values of the set's lanes before this one, combined.
template <class T, class Op = plus>
TEGEL_FN T warp_exclusive_scan(const Thread& t, LaneMask set, T value, std::type_identity_t<T> initial, Op op = {}) {
  using A = detail::Widened<T, Op>;
  const A before = detail::total_below(t, set, static_cast<A>(value), op, t.lane());
  return detail::last_lane(t, set, t.lane()) < 0 ? initial : static_cast<T>(op(static_cast<A>(initial), before));
}

}  // namespace TEGEL_NAMESPACE
