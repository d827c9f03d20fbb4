#pragma once

#include "tegel/numeric/operators.hpp"

// OpenCL's integer functions, each for scalars and vectors. Results keep the operands' width.
namespace TEGEL_NAMESPACE {
namespace detail {

template <class T>
inline constexpr int bit_width_of = 8 * sizeof(T);

/// The bits of `x` with zeros above them.
template <class T>
TEGEL_FN constexpr Wrapping<T> zero_extended(T x) {
  return static_cast<UnsignedOf<T>>(x);
}

/// The integer of `Bytes` bytes that is signed if T is.
template <class T, int Bytes>
using Resized = std::conditional_t<std::is_signed_v<T>, SignedOfSize<Bytes>, UnsignedOf<SignedOfSize<Bytes>>>;

template <class T>
TEGEL_FN constexpr bool is_negative([[maybe_unused]] T x) {
  if constexpr (std::is_signed_v<T>)
    return x < 0;
  else
    return false;
}

template <class T>
TEGEL_FN T high_product(T a, T b) {
  if constexpr (sizeof(T) == 8) {
    return static_cast<T>(arch::mul_hi(Resized<T, 8>{a}, Resized<T, 8>{b}));
  } else {
    return static_cast<T>(Resized<T, 2 * sizeof(T)>{a} * Resized<T, 2 * sizeof(T)>{b} >> bit_width_of<T>);
  }
}

template <arch::Op op, class T>
TEGEL_FN constexpr T saturating(T a, T b) {
  const T wrapped_result = lane_op<op>(a, b);
  const bool rises = (op == arch::Op::add) != is_negative(b);
  if (rises) return wrapped_result < a ? arch::highest<T> : wrapped_result;
  return wrapped_result > a ? arch::lowest<T> : wrapped_result;
}

/// a * b + c is formed exactly, as a high and a low word.
template <class T>
TEGEL_FN T saturating_multiply_add(T a, T b, T c) {
  const T product = lane_op<arch::Op::multiply>(a, b);
  const T low = lane_op<arch::Op::add>(product, c);
  const int carry = int{zero_extended(low) < zero_extended(product)} - int{is_negative(c)};
  const T high = lane_op<arch::Op::add>(high_product(a, b), static_cast<T>(carry));
  if (high == static_cast<T>(-int{is_negative(low)})) return low;
  return is_negative(high) ? arch::lowest<T> : arch::highest<T>;
}

template <class T>
TEGEL_FN constexpr T rotated_left(T x, int by) {
  constexpr int last = bit_width_of<T> - 1;
  return static_cast<T>(zero_extended(x) << (by & last) | zero_extended(x) >> (-(by & last) & last));
}

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and expressions.
#define TEGEL_COUNT(name, on_bits)                    \
  template <detail::IntegerLanes A>                   \
  TEGEL_THIN auto name(A a) {                         \
    return detail::lanewise(                          \
        []<class T>(T lane) {                         \
          const auto x = detail::zero_extended(lane); \
          return static_cast<T>(on_bits);             \
        },                                            \
        a);                                           \
  }

#define TEGEL_BINARY(name, Result, on_lanes)                                                         \
  template <detail::IntegerLanes A, detail::IntegerLanes B>                                          \
  TEGEL_THIN auto name(A a, B b) {                                                                   \
    return detail::in_common([]<class T>(T x, T y) { return static_cast<Result>(on_lanes); }, a, b); \
  }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
TEGEL_COUNT(popcount, detail::arch::popcount(x))
TEGEL_COUNT(clz, detail::arch::clz(x) - detail::bit_width_of<decltype(x)> + detail::bit_width_of<T>)
TEGEL_COUNT(ctz, detail::arch::popcount(detail::zero_extended(static_cast<T>(~x & (x - 1)))))

TEGEL_BINARY(abs_diff, detail::UnsignedOf<T>, detail::zero_extended(x > y ? x : y) - detail::zero_extended(x > y ? y : x))
TEGEL_BINARY(add_sat, T, detail::saturating<detail::arch::Op::add>(x, y))
TEGEL_BINARY(sub_sat, T, detail::saturating<detail::arch::Op::subtract>(x, y))
TEGEL_BINARY(hadd, T, (x & y) + ((x ^ y) >> 1))   // the mean, rounded down
TEGEL_BINARY(rhadd, T, (x | y) - ((x ^ y) >> 1))  // the mean, rounded up
TEGEL_BINARY(mul_hi, T, detail::high_product(x, y))
// clang-format on

#undef TEGEL_COUNT
#undef TEGEL_BINARY

/// a * b + c, saturated.
template <detail::IntegerLanes A, detail::IntegerLanes B, detail::IntegerLanes C>
TEGEL_THIN auto mad_sat(A a, B b, C c) {
  return detail::in_common([](auto x, auto y, auto z) { return detail::saturating_multiply_add(x, y, z); }, a, b, c);
}

/// The bits of `if_set` where `mask` has ones, and those of `if_clear` elsewhere.
template <detail::IntegerLanes M, detail::IntegerLanes A, detail::IntegerLanes B>
TEGEL_THIN constexpr auto select_bits(M mask, A if_set, B if_clear) {
  return detail::in_common([]<class T>(T m, T x, T y) { return static_cast<T>((m & x) | (~m & y)); }, mask, if_set,
                           if_clear);
}

/// Each lane's bits, rotated toward the top. The result has the type of `a`.
template <detail::IntegerLanes A, detail::IntegerLanes B>
TEGEL_THIN constexpr auto rotate_bits(A a, B by) {
  static_assert(!detail::is_vec<B> || detail::width_of<A> == detail::width_of<B>,
                "rotate_bits needs one count, or one for each lane");
  return detail::lanewise([](auto x, auto n) { return detail::rotated_left(x, static_cast<int>(n)); }, a, by);
}

/// Lanes twice as wide, with `high` above `low`.
template <detail::IntegerLanes H, detail::IntegerLanes L>
TEGEL_THIN constexpr auto upsample(H high, L low) {
  using T = detail::LaneOf<H>;
  static_assert(sizeof(T) < 8 && sizeof(T) == sizeof(detail::LaneOf<L>) && detail::width_of<H> == detail::width_of<L>,
                "upsample needs two operands of one width, whose lanes both have 1, 2 or 4 bytes");
  using Wide = detail::Resized<T, 2 * sizeof(T)>;
  const auto one = [](Wide x, auto y) {
    return static_cast<Wide>(x << detail::bit_width_of<T> | detail::zero_extended(y));
  };
  return detail::lanewise(one, high, low);
}

}  // namespace TEGEL_NAMESPACE
