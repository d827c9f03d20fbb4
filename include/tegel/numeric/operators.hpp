#pragma once

#include "tegel/numeric/convert.hpp"

// Operators on vectors. Lanes keep their type: they are not promoted to int, and no integer operation is undefined.
namespace TEGEL_NAMESPACE {
namespace detail {

template <class A, class B>
concept VectorOperands = Number<A> && Number<B> &&(Vector<A> || Vector<B>);

/// The unsigned type in which arithmetic on a T wraps.
template <class T>
using Wrapping = std::conditional_t<(sizeof(T) < 8), std::uint32_t, std::uint64_t>;

template <arch::Op op, class T>
TEGEL_FN constexpr T lane_op(T a, T b) {
  if constexpr (Floating<T>) {
    return float_op<op>(a, b);
  } else if constexpr (op != arch::Op::divide) {
    return static_cast<T>(float_op<op>(static_cast<Wrapping<T>>(a), static_cast<Wrapping<T>>(b)));
  } else {
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return lane_op<arch::Op::subtract>(T{0}, a);
    return b == 0 ? T{0} : static_cast<T>(a / b);
  }
}

/// Whether the target computes `op` on lanes of T two at a time.
template <arch::Op op, class T>
inline constexpr bool in_pairs = false;
template <arch::Op op, Half T>
inline constexpr bool in_pairs<op, T> = arch::has_half_op<typename T::format, op>;

template <arch::Op op, Half T, class... More>
TEGEL_FN T pairwise(T a, More... more) {
  return T::from_bits(arch::half_op<typename T::format, op>(a.bits, more.bits...));
}

template <arch::Op op, class T, int N, class... More>
TEGEL_FN Vec<T, N> pairwise(const Vec<T, N>& a, const More&... more) {
  Vec<T, N> result;
  TEGEL_UNROLL
  for (int i = 0; i + 1 < N; i += 2) {
    const std::uint32_t pair = arch::half_op<typename T::format, op>(arch::pair_of(a[i].bits, a[i + 1].bits),
                                                                     arch::pair_of(more[i].bits, more[i + 1].bits)...);
    arch::unpair(pair, result[i].bits, result[i + 1].bits);
  }
  if constexpr (N % 2 == 1) result[N - 1] = pairwise<op>(a[N - 1], more[N - 1]...);
  return result;
}

template <arch::Op op, class T, int N>
TEGEL_FN constexpr Vec<T, N> vector_op(const Vec<T, N>& a, const Vec<T, N>& b) {
  if (!__builtin_is_constant_evaluated()) {
    if constexpr (in_pairs<op, T>) {
      return pairwise<op>(a, b);
    } else if constexpr (arch::has_simd_op<T, N, op>) {
      Vec<T, N> result;
      arch::simd_op<T, N, op>(&result[0], &a[0], &b[0]);
      return result;
    }
  }
  return lanewise([](T x, T y) { return lane_op<op>(x, y); }, a, b);
}

/// Whether a scalar may take the lane type T, a half: an integer that T holds, or a double within T's normal range.
template <class T, class X>
TEGEL_FN constexpr bool fits_lanes(X x) {
  if constexpr (Integer<X>) {
    return is_value_of<T>(static_cast<LaneOf<X>>(x));
  } else if constexpr (Double<X>) {
    constexpr auto least = static_cast<X>(NumericLimits<T>::min());
    constexpr auto most = static_cast<X>(NumericLimits<T>::max());
    return x == 0 || (x >= least && x <= most) || (-x >= least && -x <= most);
  } else {
    return true;
  }
}

template <arch::Op op, class A, class B>
TEGEL_THIN constexpr auto arithmetic(const A& a, const B& b) {
  using R = Common<A, B>;
  if constexpr (Half<LaneOf<R>> && !std::is_same_v<LaneOf<A>, LaneOf<B>>) {
    using T = LaneOf<R>;
    if (!fits_lanes<T>(lane_at(a, 0)) || !fits_lanes<T>(lane_at(b, 0)))
      return lanewise(
          [](auto x, auto y) { return static_cast<T>(float_op<op>(static_cast<float>(x), static_cast<float>(y))); }, a,
          b);
  }
  return vector_op<op>(promote<R>(a), promote<R>(b));
}

template <class F, class A, class B>
TEGEL_FN constexpr auto integer_op(F f, const A& a, const B& b) {
  using R = Common<A, B>;
  static_assert(IntegerLanes<R>, "%, &, |, ^, ~ and shifts need integer lanes; use fmod or bit_cast");
  if constexpr (IntegerLanes<R>) {
    return in_common([f]<class T>(T x, T y) { return static_cast<T>(f(x, y)); }, a, b);
  } else {
    return R{};
  }
}

/// A shift's count in the type of what is shifted. Only its low bits matter.
template <class A, class B>
TEGEL_FN constexpr auto shift_count(const B& count) {
  if constexpr (Vector<A> && Vector<B> && IntegerLanes<A, B>) {
    return cast_lanes<LaneOf<A>>(count);
  } else {
    return count;
  }
}

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators and expressions.
#define TEGEL_BINARY(symbol)  \
  template <class A, class B> \
  requires detail::VectorOperands<A, B> TEGEL_THIN constexpr auto operator symbol(A a, B b)

#define TEGEL_ASSIGNING(symbol)                                                                                \
  template <class V, detail::Number B>                                                                         \
  requires(detail::is_vec<std::remove_cvref_t<V>>) TEGEL_THIN constexpr auto& operator symbol##=(V&& v, B b) { \
    return static_cast<V&&>(v) = detail::promote<typename std::remove_cvref_t<V>::vec_type>(v symbol b);       \
  }

#define TEGEL_ARITHMETIC(symbol, op)                                              \
  TEGEL_BINARY(symbol) { return detail::arithmetic<detail::arch::Op::op>(a, b); } \
  TEGEL_ASSIGNING(symbol)

#define TEGEL_INTEGER(symbol, right, on_lanes)                                       \
  TEGEL_BINARY(symbol) {                                                             \
    return detail::integer_op([]<class T>(T x, T y) { return on_lanes; }, a, right); \
  }                                                                                  \
  TEGEL_ASSIGNING(symbol)

#define TEGEL_COMPARISON(symbol)                                               \
  TEGEL_BINARY(symbol) {                                                       \
    return detail::in_common([](auto x, auto y) { return x symbol y; }, a, b); \
  }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
TEGEL_ARITHMETIC(+, add)
TEGEL_ARITHMETIC(-, subtract)
TEGEL_ARITHMETIC(*, multiply)
TEGEL_ARITHMETIC(/, divide)  // an integer divided by 0 gives 0

TEGEL_INTEGER(%, b, y == 0 ? x : (std::is_signed_v<T> && y == static_cast<T>(-1) ? 0 : x % y))
TEGEL_INTEGER(&, b, x & y)
TEGEL_INTEGER(|, b, x | y)
TEGEL_INTEGER(^, b, x ^ y)
TEGEL_INTEGER(<<, detail::shift_count<A>(b), x << (y & (8 * sizeof(T) - 1)))
TEGEL_INTEGER(>>, detail::shift_count<A>(b), x >> (y & (8 * sizeof(T) - 1)))

TEGEL_COMPARISON(==)
TEGEL_COMPARISON(!=)
TEGEL_COMPARISON(<)
TEGEL_COMPARISON(<=)
TEGEL_COMPARISON(>)
TEGEL_COMPARISON(>=)

TEGEL_BINARY(&&) { return detail::in_common([](auto x, auto y) { return x != 0 && y != 0; }, a, b); }
TEGEL_BINARY(||) { return detail::in_common([](auto x, auto y) { return x != 0 || y != 0; }, a, b); }
// clang-format on

#undef TEGEL_BINARY
#undef TEGEL_ASSIGNING
#undef TEGEL_ARITHMETIC
#undef TEGEL_INTEGER
#undef TEGEL_COMPARISON

template <class T, int N>
TEGEL_FN constexpr Vec<T, N> operator+(const Vec<T, N>& v) {
  return v;
}

template <class T, int N>
TEGEL_FN constexpr Vec<T, N> operator-(const Vec<T, N>& v) {
  if constexpr (detail::Floating<T>) {
    return detail::lanewise([](T x) { return -x; }, v);
  } else {
    return 0 - v;
  }
}

template <class T, int N>
TEGEL_FN constexpr auto operator~(const Vec<T, N>& v) {
  return v ^ -1;
}

template <class T, int N>
TEGEL_FN constexpr auto operator!(const Vec<T, N>& v) {
  return v == 0;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators.
#define TEGEL_STEP(symbol, assign)                                                                                  \
  template <class V>                                                                                                \
  requires(detail::is_vec<std::remove_cvref_t<V>> || detail::Half<std::remove_cvref_t<V>>) TEGEL_FN constexpr auto& \
  operator symbol(V&& v) {                                                                                          \
    return static_cast<V&&>(v) assign 1;                                                                            \
  }                                                                                                                 \
  template <class V>                                                                                                \
  requires(detail::is_vec<std::remove_cvref_t<V>> || detail::Half<std::remove_cvref_t<V>>) TEGEL_FN constexpr auto  \
  operator symbol(V&& v, int) {                                                                                     \
    const auto before = +v;                                                                                         \
    static_cast<V&&>(v) assign 1;                                                                                   \
    return before;                                                                                                  \
  }
// NOLINTEND(bugprone-macro-parentheses)

TEGEL_STEP(++, +=)
TEGEL_STEP(--, -=)

#undef TEGEL_STEP

}  // namespace TEGEL_NAMESPACE
