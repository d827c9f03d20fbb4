#pragma once

#include "tegel/numeric/float_math.hpp"
#include "tegel/numeric/shuffle.hpp"

// Functions that combine the lanes of one vector: reductions and geometry.
namespace TEGEL_NAMESPACE {
namespace detail {

/// Folds the high half onto the low half until one lane is left; three lanes go from left to right. The order is
/// fixed, so every back end rounds alike.
template <class T, int N, class F>
TEGEL_FN constexpr auto fold_lanes(const Vec<T, N>& v, F f) {
  if constexpr (N == 1) {
    return v.x;
  } else if constexpr (N == 3) {
    return f(f(Vec<T, 1>(v.x), Vec<T, 1>(v.y)), Vec<T, 1>(v.z)).x;
  } else {
    const auto halves = tegel::split(v);
    return fold_lanes(f(halves.first, halves.second), f);
  }
}

/// The same, with small floats widened for it.
template <class T, int N, class F>
TEGEL_FN constexpr Common<T> fold_widened(const Vec<T, N>& v, F f) {
  return fold_lanes(promote<Vec<Computed<T>, N>>(v), f);
}

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and expressions.
#define TEGEL_REDUCTION(name, fold, combined)                                      \
  template <class T, int N>                                                        \
  TEGEL_FN constexpr auto name(const Vec<T, N>& v) {                               \
    return detail::fold(v, [](const auto& a, const auto& b) { return combined; }); \
  }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
TEGEL_REDUCTION(reduce_add, fold_widened, a + b)
TEGEL_REDUCTION(reduce_mul, fold_widened, a * b)
TEGEL_REDUCTION(reduce_min, fold_lanes, tegel::min(a, b))
TEGEL_REDUCTION(reduce_max, fold_lanes, tegel::max(a, b))
TEGEL_REDUCTION(reduce_and, fold_lanes, a & b)
TEGEL_REDUCTION(reduce_or, fold_lanes, a | b)
TEGEL_REDUCTION(reduce_xor, fold_lanes, a ^ b)
// clang-format on

#undef TEGEL_REDUCTION

namespace detail {

/// `x` as a vector of built-in lanes; a scalar has one lane.
template <class A>
TEGEL_FN constexpr auto computed_vector(const A& x) {
  return Vec<Computed<LaneOf<A>>, total_lanes<A>>(x);
}

/// The result of `computed_vector`, back in the type R.
template <class R, class V>
TEGEL_FN constexpr R from_computed(const V& v) {
  if constexpr (Vector<R>)
    return static_cast<R>(v);
  else
    return static_cast<R>(v.x);
}

/// A power of two that brings `v` to where the sum of its squares neither overflows nor underflows.
template <class T, int N>
TEGEL_FN T safe_scale(const Vec<T, N>& v) {
  const T largest = tegel::reduce_max(tegel::abs(v));
  if constexpr (std::is_same_v<T, float>) {
    return largest > 0x1p60F ? 0x1p-70F : (largest < 0x1p-55F ? 0x1p100F : 1);
  } else {
    return largest > 0x1p500 ? 0x1p-600 : (largest < 0x1p-480 ? 0x1p600 : 1);
  }
}

}  // namespace detail

/// The sum of the lanes' products. Small floats are summed in float and rounded once.
template <detail::Number A, detail::Number B>
TEGEL_THIN constexpr auto dot(A a, B b) {
  using R = detail::Common<A, B>;
  using Wide = decltype(detail::computed_vector(R{}));
  const auto products = detail::promote<Wide>(a) * detail::promote<Wide>(b);
  return static_cast<detail::LaneOf<R>>(tegel::reduce_add(products));
}

/// For 3 lanes, or for 4 of which the last is ignored and comes out as 0.
template <detail::Vector A, detail::Vector B>
TEGEL_THIN constexpr auto cross(A a, B b) {
  using R = detail::Common<A, B>;
  static_assert(R::width == 3 || R::width == 4, "cross needs vectors of 3 or 4 lanes");
  const auto p = detail::computed_vector(detail::promote<R>(a));
  const auto q = detail::computed_vector(detail::promote<R>(b));
  std::remove_const_t<decltype(p)> result{};
  result.xyz() = lanes<"yzx">(p) * lanes<"zxy">(q) - lanes<"zxy">(p) * lanes<"yzx">(q);
  return static_cast<R>(result);
}

/// The Euclidean length, with no overflow or underflow on the way.
template <detail::FloatingLanes A>
TEGEL_THIN auto length(A a) {
  const auto v = detail::computed_vector(a);
  const auto scale = detail::safe_scale(v);
  return static_cast<detail::LaneOf<detail::Common<A>>>(tegel::sqrt(tegel::dot(v * scale, v * scale)) / scale);
}

template <class A, class B>
requires detail::FloatingLanes<A, B> TEGEL_THIN auto distance(A a, B b) { return tegel::length(a - b); }

/// `a` at length 1. A zero vector stays; infinite lanes count as ±1 and leave the others at zero.
template <detail::FloatingLanes A>
TEGEL_THIN auto normalize(A a) {
  auto v = detail::computed_vector(a);
  if (tegel::any(tegel::isinf(v))) v = tegel::select(tegel::isinf(v), tegel::sign(v), v * 0);
  v *= detail::safe_scale(v);
  const auto square = tegel::dot(v, v);
  return detail::from_computed<detail::Common<A>>(square == 0 ? v : v / tegel::sqrt(square));
}

/// As `length`, where the sum of the squares is a normal number.
template <detail::FloatingLanes A>
TEGEL_THIN auto fast_length(A a) {
  const auto v = detail::computed_vector(a);
  return static_cast<detail::LaneOf<detail::Common<A>>>(tegel::fast_sqrt(tegel::dot(v, v)));
}

/// As `normalize`, where the sum of the squares is a normal number or zero.
template <detail::FloatingLanes A>
TEGEL_THIN auto fast_normalize(A a) {
  const auto v = detail::computed_vector(a);
  const auto square = tegel::dot(v, v);
  return detail::from_computed<detail::Common<A>>(square == 0 ? v : v * tegel::fast_rsqrt(square));
}

}  // namespace TEGEL_NAMESPACE
