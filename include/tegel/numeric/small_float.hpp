#pragma once

#include "tegel/arch/convert.hpp"
#include "tegel/arch/packed.hpp"
#include "tegel/numeric/cuda_types.hpp"
#include "tegel/numeric/traits.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// The sign of `rounded - exact`, where `rounded` is a neighbour of `exact`; 0 for NaN.
template <class R, class T>
TEGEL_FN constexpr int excess(R rounded, T exact) {
  if constexpr (std::is_integral_v<T>) {
    // The neighbour of an integer is whole, and so converts exactly unless it is out of range.
    using Signed = SignedOfSize<(sizeof(T) < 8 ? 4 : 8)>;
    using Wide = std::conditional_t<std::is_signed_v<T>, Signed, std::make_unsigned_t<Signed>>;
    constexpr Wide top_bit = arch::highest<Wide> / 2 + 1;
    if (rounded >= 2 * static_cast<R>(top_bit)) return 1;
    if (rounded < static_cast<R>(arch::lowest<Wide>)) return -1;
    return int{static_cast<Wide>(rounded) > Wide{exact}} - int{static_cast<Wide>(rounded) < Wide{exact}};
  } else {
    using Wide = std::common_type_t<R, T>;
    return int{static_cast<Wide>(rounded) > static_cast<Wide>(exact)} -
           int{static_cast<Wide>(rounded) < static_cast<Wide>(exact)};
  }
}

/// Of `nearest` and its neighbour beyond the exact value, the one whose last bit is set. Rounding that again, to two
/// bits fewer or more, gives what rounding the exact value would.
template <class F>
TEGEL_FN constexpr F make_odd(F nearest, int excess_sign) {
  using Bits = UnsignedOf<F>;
  const Bits bits = tegel::bit_cast<Bits>(nearest);
  const bool too_far = excess_sign == (static_cast<std::make_signed_t<Bits>>(bits) < 0 ? -1 : 1);
  return tegel::bit_cast<F>(static_cast<Bits>((bits - Bits{too_far}) | Bits{excess_sign != 0}));
}

/// A float that rounds to the same value in `Format` as `x` does.
template <class Format, class T>
TEGEL_FN constexpr float stand_in(T x) {
  // An integer that a float cannot hold overflows every format but bf16.
  constexpr bool direct = Small<T> || std::is_same_v<T, float> || (Integer<T> && (sizeof(T) < 4 || Format::bias < 127));
  const auto nearest = static_cast<float>(x);
  if constexpr (direct) {
    return nearest;
  } else {
    return make_odd(nearest, excess(nearest, x));
  }
}

template <class I, class F>
TEGEL_FN constexpr I to_integer(F x) {
  return __builtin_is_constant_evaluated() ? arch::soft_truncate<I>(x) : arch::truncate<I>(x);
}

template <arch::Op op, class A>
TEGEL_FN constexpr auto with_literal(A a, double b);

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators.
#define TEGEL_WITH_LITERAL(symbol, op)                                                                \
  template <class B>                                                                                  \
  friend TEGEL_FN constexpr auto operator symbol(Self a, B&& b) requires(std::is_same_v<B, double>) { \
    return with_literal<arch::Op::op>(a, b);                                                          \
  }
// NOLINTEND(bugprone-macro-parentheses)

template <class Self, class Format>
struct SmallFloat {
  using format = Format;
  using Bits = typename Format::Bits;

  Bits bits;

  SmallFloat() = default;

  /// Rounds once, to nearest with ties to even.
  template <Scalar T>
  TEGEL_FN constexpr SmallFloat(T x) : bits(encode(stand_in<Format>(static_cast<LaneOf<T>>(x)))) {}

  template <CudaTwinOf<Self> C>
  TEGEL_FN SmallFloat(C x) : bits(tegel::bit_cast<Bits>(x)) {}

  TEGEL_FN static constexpr Self from_bits(Bits pattern) {
    Self result{};
    result.bits = pattern;
    return result;
  }

  TEGEL_FN constexpr operator float() const {
    return __builtin_is_constant_evaluated() ? arch::soft_widen<Format>(bits) : arch::widen<Format>(bits);
  }

  /// Rounds toward zero and saturates; NaN gives 0.
  template <class I>
  requires(std::is_integral_v<I> && !std::is_same_v<I, bool>) TEGEL_FN constexpr explicit operator I() const {
    return to_integer<I>(static_cast<float>(*this));
  }

  template <CudaTwinOf<Self> C>
  TEGEL_FN operator C() const {
    return tegel::bit_cast<C>(bits);
  }

  // `h * 0.5` keeps the type of `h * h`. Only a temporary on the right does that: a double variable gives a double.
  TEGEL_WITH_LITERAL(+, add)
  TEGEL_WITH_LITERAL(-, subtract)
  TEGEL_WITH_LITERAL(*, multiply)
  TEGEL_WITH_LITERAL(/, divide)

 private:
  TEGEL_FN static constexpr Bits encode(float x) {
    return __builtin_is_constant_evaluated() ? arch::soft_narrow<Format>(x) : arch::narrow<Format>(x);
  }
};

#undef TEGEL_WITH_LITERAL

}  // namespace detail

// Only an lvalue can be assigned to, as with float: `v.xy().x = 1` must not compile and then do nothing.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define TEGEL_SMALL_FLOAT(Name, Format)                          \
  struct Name : detail::SmallFloat<Name, detail::arch::Format> { \
    using SmallFloat::SmallFloat;                                \
    Name() = default;                                            \
    Name(const Name&) = default;                                 \
    Name& operator=(const Name&) & = default;                    \
  }
// NOLINTEND(bugprone-macro-parentheses)

/// IEEE half precision: 5 exponent and 10 fraction bits.
TEGEL_SMALL_FLOAT(f16, F16);

/// The upper half of a float: 8 exponent and 7 fraction bits.
TEGEL_SMALL_FLOAT(bf16, BF16);

/// An 8-bit storage type with no infinity. Conversion to it saturates at 448; arithmetic on it gives float.
TEGEL_SMALL_FLOAT(e4m3, E4M3);

/// An 8-bit storage type, the upper half of an f16. Finite values saturate at 57344; arithmetic gives float.
TEGEL_SMALL_FLOAT(e5m2, E5M2);

#undef TEGEL_SMALL_FLOAT

namespace detail {

template <class A, class B>
concept SmallOperands = Scalar<A> && Scalar<B> &&(Small<A> || Small<B>);

/// One of + - * / on floating values. A float has twice a half's digits and more, so rounding twice does no harm.
template <arch::Op op, class T>
TEGEL_FN constexpr T float_op(T a, T b) {
  if constexpr (Half<T>) {
    if constexpr (arch::has_half_op<typename T::format, op>) {
      if (!__builtin_is_constant_evaluated())
        return T::from_bits(arch::half_op<typename T::format, op>(a.bits, b.bits));
    }
    return float_op<op, float>(a, b);
  } else if constexpr (op == arch::Op::add) {
    return a + b;
  } else if constexpr (op == arch::Op::subtract) {
    return a - b;
  } else if constexpr (op == arch::Op::multiply) {
    return a * b;
  } else {
    return a / b;
  }
}

/// The same on mixed scalars. Neither is rounded to a small float first.
template <arch::Op op, class A, class B>
TEGEL_FN constexpr Common<A, B> mixed_op(A a, B b) {
  using T = std::conditional_t<std::is_same_v<A, B>, Common<A>, Computed<Common<A, B>>>;
  return float_op<op>(static_cast<T>(a), static_cast<T>(b));
}

/// Whether `x` is a value of T, which is float or a half. It uses no assembly code, and so folds for a constant.
template <class T, class X>
TEGEL_FN constexpr bool is_value_of(X x) {
  auto nearest = static_cast<float>(x);
  if constexpr (Half<T>) nearest = arch::soft_widen<typename T::format>(arch::soft_narrow<typename T::format>(nearest));
  return excess(nearest, x) == 0;
}

/// It leaves no double in the code where the result's type holds the constant.
template <arch::Op op, class A>
TEGEL_FN constexpr auto with_literal(A a, double b) {
  using T = Common<A>;
  if (is_value_of<T>(b)) return float_op<op>(static_cast<T>(a), static_cast<T>(static_cast<float>(b)));
  return static_cast<T>(float_op<op>(static_cast<double>(a), b));
}

/// A float that compares with every small float as `x` does.
template <class T>
TEGEL_FN constexpr float comparable(T x) {
  return stand_in<arch::BF16>(static_cast<LaneOf<T>>(x));
}

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators.
#define TEGEL_SMALL_ARITHMETIC(symbol, op)                                                 \
  template <class A, class B>                                                              \
  requires detail::SmallOperands<A, B> TEGEL_FN constexpr auto operator symbol(A a, B b) { \
    return detail::mixed_op<detail::arch::Op::op>(a, b);                                   \
  }                                                                                        \
  template <detail::Small A, detail::Scalar B>                                             \
  TEGEL_FN constexpr A& operator symbol##=(A& a, B b) {                                    \
    return a = a symbol static_cast<B&&>(b);                                               \
  }

#define TEGEL_SMALL_COMPARISON(symbol)                                                     \
  template <class A, class B>                                                              \
  requires detail::SmallOperands<A, B> TEGEL_FN constexpr bool operator symbol(A a, B b) { \
    return detail::comparable(a) symbol detail::comparable(b);                             \
  }
// NOLINTEND(bugprone-macro-parentheses)

TEGEL_SMALL_ARITHMETIC(+, add)
TEGEL_SMALL_ARITHMETIC(-, subtract)
TEGEL_SMALL_ARITHMETIC(*, multiply)
TEGEL_SMALL_ARITHMETIC(/, divide)
TEGEL_SMALL_COMPARISON(==)
TEGEL_SMALL_COMPARISON(!=)
TEGEL_SMALL_COMPARISON(<)
TEGEL_SMALL_COMPARISON(<=)
TEGEL_SMALL_COMPARISON(>)
TEGEL_SMALL_COMPARISON(>=)

#undef TEGEL_SMALL_ARITHMETIC
#undef TEGEL_SMALL_COMPARISON

template <detail::Small T>
TEGEL_FN constexpr T operator+(T x) {
  return x;
}

template <detail::Small T>
TEGEL_FN constexpr T operator-(T x) {
  return T::from_bits(static_cast<typename T::Bits>(x.bits ^ T::format::sign));
}

}  // namespace TEGEL_NAMESPACE
