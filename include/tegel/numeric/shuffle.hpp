#pragma once

#include "tegel/numeric/lanes.hpp"

// Moving lanes about.
namespace TEGEL_NAMESPACE {
namespace detail {

/// Two vectors of one type. `auto [a, b] = split(v);` names them.
template <class V>
struct Halves {
  V first, second;
};

}  // namespace detail

/// 0, 1, ..., N - 1.
template <class T, int N>
TEGEL_FN constexpr Vec<T, N> iota() {
  return detail::generate_lanes<N>([](int i) { return static_cast<T>(i); });
}

/// The lanes I... of `v`, as a value.
template <int... I, class T, int N>
TEGEL_FN constexpr Vec<T, sizeof...(I)> shuffle(const Vec<T, N>& v) {
  static_assert(((I >= 0 && I < N) && ...), "this shuffle names a lane that the vector does not have");
  return detail::gather_lanes<I...>(v);
}

/// The same from two vectors: lane N is the first of `b`.
template <int I, int... More, class T, int N>
TEGEL_FN constexpr Vec<T, 1 + sizeof...(More)> shuffle(const Vec<T, N>& a, const Vec<T, N>& b) {
  static_assert(((I >= 0 && I < 2 * N) && ... && (More >= 0 && More < 2 * N)),
                "this shuffle names a lane that the vectors do not have");
  return {(I < N ? a : b)[I % N], (More < N ? a : b)[More % N]...};
}

namespace detail {

/// v[index] by comparisons: an index known only at run time would move a GPU's vector out of its registers.
template <class T, int N>
TEGEL_FN constexpr T lane_by_search(const Vec<T, N>& v, int index) {
  if constexpr (arch::sm == 0) {
    return v[index];
  } else {
    T result = v[0];
    TEGEL_UNROLL
    for (int i = 1; i < N; ++i) result = index == i ? T{v[i]} : T{result};
    return result;
  }
}

TEGEL_FN constexpr int wrap_lane(Index i, int width) { return static_cast<int>((i % width + width) % width); }

template <class I>
TEGEL_FN constexpr int lane_number(I index, int width) {
  static_assert(std::is_integral_v<I>, "a shuffle's indices must be integers");
  return wrap_lane(static_cast<Index>(index % static_cast<I>(width)), width);
}

}  // namespace detail

/// Lane i is v[indices[i]]. An index is taken modulo N.
template <class T, int N, class I, int M>
TEGEL_FN constexpr Vec<T, M> shuffle(const Vec<T, N>& v, const Vec<I, M>& indices) {
  return detail::generate_lanes<M>(
      [&](int i) { return detail::lane_by_search(v, detail::lane_number(indices[i], N)); });
}

/// The same from the lanes of `a` and then of `b`. An index is taken modulo 2 N.
template <class T, int N, class I, int M>
TEGEL_FN constexpr Vec<T, M> shuffle(const Vec<T, N>& a, const Vec<T, N>& b, const Vec<I, M>& indices) {
  return detail::generate_lanes<M>([&](int i) {
    const int index = detail::lane_number(indices[i], 2 * N);
    return index < N ? detail::lane_by_search(a, index) : detail::lane_by_search(b, index - N);
  });
}

/// The lanes of `a` and then those of `b`.
template <class T, int N, int M>
TEGEL_FN constexpr Vec<T, N + M> join(const Vec<T, N>& a, const Vec<T, M>& b) {
  return {a, b};
}

/// The low and the high half.
template <class T, int N>
TEGEL_FN constexpr auto split(const Vec<T, N>& v) {
  static_assert(N % 2 == 0, "split needs an even number of lanes");
  return detail::Halves<Vec<T, N / 2>>{v.lo(), v.hi()};
}

/// a[0], b[0], a[1], b[1], ...
template <class T, int N>
TEGEL_FN constexpr Vec<T, 2 * N> interleave(const Vec<T, N>& a, const Vec<T, N>& b) {
  return detail::generate_lanes<2 * N>([&](int i) { return i % 2 == 0 ? T{a[i / 2]} : T{b[i / 2]}; });
}

/// The even and the odd lanes.
template <class T, int N>
TEGEL_FN constexpr auto deinterleave(const Vec<T, N>& v) {
  static_assert(N % 2 == 0, "deinterleave needs an even number of lanes");
  return detail::Halves<Vec<T, N / 2>>{v.even(), v.odd()};
}

/// Lane i is v[i + By], wrapping around: a positive `By` moves lanes toward lane 0.
template <int By, class T, int N>
TEGEL_FN constexpr Vec<T, N> rotate(const Vec<T, N>& v) {
  return detail::generate_lanes<N>([&](int i) { return v[detail::wrap_lane(Index{i} + By, N)]; });
}

/// As `rotate`, but zeros come in.
template <int By, class T, int N>
TEGEL_FN constexpr Vec<T, N> shift(const Vec<T, N>& v) {
  return detail::generate_lanes<N>([&](int i) { return Index{i} + By >= 0 && Index{i} + By < N ? v[i + By] : T{}; });
}

template <class T, int N>
TEGEL_FN constexpr Vec<T, N> reverse(const Vec<T, N>& v) {
  return detail::generate_lanes<N>([&](int i) { return v[N - 1 - i]; });
}

}  // namespace TEGEL_NAMESPACE
