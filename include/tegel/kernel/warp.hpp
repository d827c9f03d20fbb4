#pragma once

#include "tegel/kernel/accumulate.hpp"
#include "tegel/kernel/scope.hpp"

// Collectives of one warp, for thread-level kernels. All its lanes must call them together; a block's last warp may
// have fewer than 32. A value is trivially copyable and has at most 32 bytes. Small floats are combined in float.
namespace TEGEL_NAMESPACE {
namespace detail {

/// How many lanes the thread's warp has.
TEGEL_FN constexpr int lanes_of(const Thread& t) {
  const int rest = t.count() - t.warp() * warp_size;
  return t.count() % warp_size == 0 || rest > warp_size ? warp_size : rest;
}

template <arch::Shuffle How, class T>
TEGEL_FN T shuffle_lanes(const Thread& t, const T& value, int operand) {
  static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= arch::max_exchange_bytes,
                "lanes exchange trivially copyable values of at most 32 bytes");
  return arch::shuffle<How>(value, operand, t.lane());
}

/// The same for a total, which widening may have made too large for one exchange.
template <arch::Shuffle How, class T>
TEGEL_FN T shuffle_total(const Thread& t, const T& total, int operand) {
  if constexpr (sizeof(T) > arch::max_exchange_bytes && is_maybe<T>) {
    return {shuffle_total<How>(t, total.value, operand), shuffle_lanes<How>(t, total.present, operand)};
  } else if constexpr (std::is_same_v<T, Vec<float, 16>>) {
    const auto half = [&](int first) {
      return shuffle_lanes<How>(t, generate_lanes<8>([&](int i) { return total[first + i]; }), operand);
    };
    const auto low = half(0);
    return T(low, half(8));
  } else {
    return shuffle_lanes<How>(t, total, operand);
  }
}

/// A shuffle that keeps the lane's own value where the lane to read, `source`, does not exist.
template <arch::Shuffle How, class T>
TEGEL_FN T shuffle_within(const Thread& t, const T& value, int operand, int source) {
  const T other = shuffle_lanes<How>(t, value, operand);
  return static_cast<unsigned>(source) < static_cast<unsigned>(lanes_of(t)) ? other : value;
}

/// A lane's number in its group of `Lanes` neighbours.
template <int Lanes>
TEGEL_FN constexpr int lane_among(const Thread& t) {
  static_assert(Lanes > 0 && warp_size % Lanes == 0, "a warp's collectives take groups of 1, 2, 4, 8, 16 or 32 lanes");
  return Lanes == warp_size ? t.lane() : t.lane() % Lanes;
}

/// The values of each `Lanes` neighbours combined in lane order; only the first of them gets the result.
template <int Lanes = warp_size, class T, class Op>
TEGEL_FN T reduce_to_first_lane(const Thread& t, T value, Op op) {
  const int lanes = lanes_of(t);
  TEGEL_UNROLL
  for (int distance = 1; distance < Lanes; distance *= 2) {
    const T other = shuffle_total<arch::Shuffle::down>(t, value, distance);
    if (t.lane() + distance < lanes) value = op(value, other);
  }
  return value;
}

/// The values of each `Lanes` neighbours up to and with this one, combined.
template <int Lanes = warp_size, class T, class Op>
TEGEL_FN T scan_of_lanes(const Thread& t, T value, Op op) {
  TEGEL_UNROLL
  for (int distance = 1; distance < Lanes; distance *= 2) {
    const T other = shuffle_total<arch::Shuffle::up>(t, value, distance);
    if (lane_among<Lanes>(t) >= distance) value = op(other, value);
  }
  return value;
}

}  // namespace detail

/// Waits for the warp's lanes. What they wrote before it, they can all read after it.
TEGEL_FN void warp_barrier(const Thread& /*t*/) { detail::arch::warp_barrier(); }

/// The value of lane `source`. In this and the three below, a lane that names one outside the warp keeps its own.
template <class T>
TEGEL_FN T warp_shuffle(const Thread& t, T value, int source) {
  return detail::shuffle_within<detail::arch::Shuffle::index>(t, value, source, source);
}

/// The value of lane `t.lane() - distance`, for a distance of 0 or more.
template <class T>
TEGEL_FN T warp_shuffle_up(const Thread& t, T value, int distance) {
  return detail::shuffle_within<detail::arch::Shuffle::up>(t, value, distance, t.lane() - distance);
}

/// The value of lane `t.lane() + distance`, for a distance of 0 or more.
template <class T>
TEGEL_FN T warp_shuffle_down(const Thread& t, T value, int distance) {
  return detail::shuffle_within<detail::arch::Shuffle::down>(t, value, distance, t.lane() + distance);
}

/// The value of lane `t.lane() ^ bits`.
template <class T>
TEGEL_FN T warp_shuffle_xor(const Thread& t, T value, int bits) {
  return detail::shuffle_within<detail::arch::Shuffle::flip>(t, value, bits, t.lane() ^ bits);
}

/// Bit i is lane i's vote.
TEGEL_FN std::uint32_t warp_ballot(const Thread& /*t*/, bool vote) { return detail::arch::ballot(vote); }
TEGEL_FN bool warp_any(const Thread& t, bool vote) { return warp_ballot(t, vote) != 0; }
TEGEL_FN bool warp_all(const Thread& t, bool vote) { return !warp_any(t, !vote); }

// With `Lanes`, as in `warp_reduce<8>(t, x)`, these work within each group of that many neighbours. The whole warp
// still calls them together.

/// All lanes' values combined in lane order by an associative `op`. Every lane gets the result.
template <int Lanes = warp_size, class T, class Op = plus>
TEGEL_FN T warp_reduce(const Thread& t, T value, Op op = {}) {
  const auto total = detail::reduce_to_first_lane<Lanes>(t, static_cast<detail::Widened<T, Op>>(value), op);
  return detail::shuffle_lanes<detail::arch::Shuffle::index>(t, static_cast<T>(total),
                                                             t.lane() - detail::lane_among<Lanes>(t));
}

/// The values of lanes 0 up to and with this one, combined.
template <int Lanes = warp_size, class T, class Op = plus>
TEGEL_FN T warp_scan(const Thread& t, T value, Op op = {}) {
  return static_cast<T>(detail::scan_of_lanes<Lanes>(t, static_cast<detail::Widened<T, Op>>(value), op));
}

/// `initial` and the values of the lanes before this one, combined.
template <int Lanes = warp_size, class T, class Op = plus>
TEGEL_FN T warp_exclusive_scan(const Thread& t, T value, std::type_identity_t<T> initial, Op op = {}) {
  using A = detail::Widened<T, Op>;
  const A before = detail::shuffle_total<detail::arch::Shuffle::up>(
      t, detail::scan_of_lanes<Lanes>(t, static_cast<A>(value), op), 1);
  return detail::lane_among<Lanes>(t) == 0 ? initial : static_cast<T>(op(static_cast<A>(initial), before));
}

}  // namespace TEGEL_NAMESPACE
