#pragma once

#include "tegel/numeric/vec_type.hpp"

namespace TEGEL_NAMESPACE {

/// N truth values: what comparing vectors gives. `Bytes` is the size of the compared lanes, which keeps a CPU's masks
/// in its vector registers. Masks of one width convert to each other whatever their `Bytes`.
template <int N, int Bytes = 4>
class Mask {
  using Lane = detail::SignedOfSize<Bytes>;

 public:
  static constexpr int width = N;

  Mask() = default;

  /// One value for all lanes, or one for each.
  template <class... B>
  TEGEL_FN constexpr Mask(B... values) requires((sizeof...(B) == 1 || sizeof...(B) == N) &&
                                                (std::is_same_v<B, bool> && ...))
      : lanes_(-int{values}...) {}

  template <int OtherBytes>
  TEGEL_FN constexpr Mask(const Mask<N, OtherBytes>& other) : lanes_(other.template as_integers<Lane>()) {}

  /// True where a lane's top bit is set, which is how OpenCL reads a vector as a condition.
  template <detail::IntegerLanes I>
  TEGEL_FN constexpr explicit Mask(const Vec<I, N>& v)
      : Mask(from(detail::Trusted{}, [&](int i) { return static_cast<std::make_signed_t<I>>(v[i]) < 0; })) {}

  /// OpenCL's form: all bits set where true, and 0 where false.
  template <detail::IntegerLanes I>
  TEGEL_FN constexpr operator Vec<I, N>() const {
    return as_integers<I>();
  }

  TEGEL_FN constexpr bool operator[](Index i) const { return lanes_[i] != 0; }
  TEGEL_FN constexpr void set(Index i, bool value) { lanes_[i] = static_cast<Lane>(-int{value}); }

  /// The mask of test(0), ..., test(N - 1).
  template <class F>
  TEGEL_FN static constexpr Mask from(detail::Trusted, F test) {
    Mask result;
    result.lanes_ = detail::generate_lanes<N>([&](int i) { return static_cast<Lane>(test(i) ? -1 : 0); });
    return result;
  }

  // NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators.
#define TEGEL_MASK_OPERATOR(symbol, on_lanes)                                                             \
  template <int B>                                                                                        \
  TEGEL_FN constexpr Mask operator symbol(const Mask<N, B>& other) const {                                \
    return from(detail::Trusted{}, [&](int i) { return (int{(*this)[i]} on_lanes int{other[i]}) != 0; }); \
  }
  // NOLINTEND(bugprone-macro-parentheses)
  TEGEL_MASK_OPERATOR(&, &)
  TEGEL_MASK_OPERATOR(|, |)
  TEGEL_MASK_OPERATOR(^, ^)
  TEGEL_MASK_OPERATOR(&&, &)
  TEGEL_MASK_OPERATOR(||, |)
  TEGEL_MASK_OPERATOR(==, ==)
  TEGEL_MASK_OPERATOR(!=, ^)
#undef TEGEL_MASK_OPERATOR

  TEGEL_FN constexpr Mask operator!() const { return *this ^ Mask(true); }
  TEGEL_FN constexpr Mask operator~() const { return !*this; }
  TEGEL_FN constexpr Mask& operator&=(const Mask& other) { return *this = *this & other; }
  TEGEL_FN constexpr Mask& operator|=(const Mask& other) { return *this = *this | other; }
  TEGEL_FN constexpr Mask& operator^=(const Mask& other) { return *this = *this ^ other; }

 private:
  template <int, int>
  friend class Mask;

  template <class I>
  TEGEL_FN constexpr Vec<I, N> as_integers() const {
    const auto copy = detail::whole_copy(lanes_);
    return detail::generate_lanes<N>([&](int i) { return static_cast<I>(copy[i]); });
  }

  Vec<Lane, N> lanes_;
};

template <class I, int N>
Mask(Vec<I, N>) -> Mask<N, sizeof(I)>;

/// The number of true lanes.
template <int N, int Bytes>
TEGEL_FN constexpr int popcount(const Mask<N, Bytes>& mask) {
  int count = 0;
  TEGEL_UNROLL
  for (int i = 0; i < N; ++i) count += int{mask[i]};
  return count;
}

template <int N, int Bytes>
TEGEL_FN constexpr bool any(const Mask<N, Bytes>& mask) {
  return tegel::popcount(mask) != 0;
}

template <int N, int Bytes>
TEGEL_FN constexpr bool all(const Mask<N, Bytes>& mask) {
  return tegel::popcount(mask) == N;
}

namespace detail {

template <class F, class A, class... More>
TEGEL_FN constexpr auto on_each_lane(F f, const A& a, const More&... more) {
  constexpr int width = width_of<A, More...>;
  const auto one = [&](int i) { return f(lane_at(a, i), lane_at(more, i)...); };
  if constexpr (width == 0) {
    return one(0);
  } else if constexpr (std::is_same_v<decltype(one(0)), bool>) {
    return Mask<width, sizeof(LaneOf<A>)>::from(Trusted{}, one);
  } else {
    return generate_lanes<width>(one);
  }
}

/// f on each lane of some vectors and scalars, or once if all are scalars. Truth values gather into a Mask.
template <class F, class... A>
TEGEL_THIN constexpr auto lanewise(F f, const A&... a) {
  return on_each_lane(f, whole_copy(a)...);
}

/// `x` as the scalar or vector R: a reference if it already is one.
template <class R, class T>
TEGEL_THIN constexpr decltype(auto) promote(const T& x) {
  if constexpr (std::is_same_v<R, T> || std::is_base_of_v<R, T>) {
    return static_cast<const R&>(x);
  } else {
    return static_cast<R>(x);
  }
}

/// `lanewise` on operands that are first brought to their common type.
template <class F, class... A>
TEGEL_THIN constexpr auto in_common(F f, const A&... a) {
  return lanewise(f, promote<Common<A...>>(a)...);
}

}  // namespace detail

/// `if_true` in the lanes where `mask` holds, and `if_false` in the others.
template <int N, int Bytes, detail::Number A, detail::Number B>
TEGEL_THIN constexpr auto select(const Mask<N, Bytes>& mask, A if_true, B if_false) {
  static_assert(detail::width_of<A, B> == 0 || detail::width_of<A, B> == N,
                "the mask and the values have different widths");
  // A small float counts as a vector, so that a double literal does not widen it.
  using Both = detail::Common<detail::Shaped<A, detail::Small<A> ? N : 0>, detail::Shaped<B, detail::Small<B> ? N : 0>>;
  using R = Vec<detail::LaneOf<std::conditional_t<std::is_same_v<A, B>, A, Both>>, N>;
  return detail::lanewise([](auto on, auto x, auto y) { return on != 0 ? x : y; },
                          Vec<detail::SignedOfSize<Bytes>, N>(mask), detail::promote<R>(if_true),
                          detail::promote<R>(if_false));
}

/// The same with one condition for all lanes. Unlike `?:` it takes an `f16` and a literal, or two swizzles.
template <detail::Number C, detail::Number A, detail::Number B>
TEGEL_THIN constexpr auto select(C condition, A if_true, B if_false) {
  static_assert(std::is_same_v<C, bool>,
                "select takes a Mask or a bool first: OpenCL's select(a, b, c) is select(Mask(c), b, a)");
  using R = detail::Common<A, B>;
  if constexpr (std::is_same_v<C, bool>)
    return condition ? static_cast<R>(if_true) : static_cast<R>(if_false);
  else
    return R{};
}

}  // namespace TEGEL_NAMESPACE
