#pragma once

#include "tegel/kernel/fragment/lines.hpp"
#include "tegel/numeric/vec.hpp"

// + - * / on fragments, and on the values for their rows and columns: the commonest uses of `elementwise`.
namespace TEGEL_NAMESPACE {
namespace detail {

template <class X>
concept HeldByThreads = is_fragment<X> || is_line_values<X>;

template <class A, class B>
concept HeldOperands = (HeldByThreads<A> && (HeldByThreads<B> || Scalar<B>)) || (Scalar<A> && HeldByThreads<B>);

/// A scalar operand as the type in which elements of T are computed.
template <class T, class X>
TEGEL_FN constexpr Computed<T> scalar_for(X value) {
  static_assert(Floating<T> || !Floating<X>, "a Fragment of integers needs an integer as its scalar operand");
  return static_cast<Computed<T>>(value);
}

/// It computes as a vector's lanes do, so that no undefined element past a fragment's edge can trap.
template <arch::Op How, class A, class B>
TEGEL_FN auto held_op(const A& a, const B& b) {
  using T = typename std::conditional_t<Scalar<A>, B, A>::value_type;
  static_assert(Scalar<T>, "arithmetic on a Fragment needs numbers as its elements; for others use elementwise");
  if constexpr (Scalar<A>) {
    return elementwise([x = scalar_for<T>(a)](T y) { return static_cast<T>(lane_op<How, Computed<T>>(x, y)); }, b);
  } else if constexpr (Scalar<B>) {
    return elementwise([y = scalar_for<T>(b)](T x) { return static_cast<T>(lane_op<How, Computed<T>>(x, y)); }, a);
  } else {
    static_assert(std::is_same_v<T, typename B::value_type>,
                  "arithmetic on fragments needs one element type; for two use elementwise");
    if constexpr (is_fragment<B> && !is_fragment<A>) {
      return elementwise([](T y, T x) { return lane_op<How>(x, y); }, b, a);
    } else {
      return elementwise([](T x, T y) { return lane_op<How>(x, y); }, a, b);
    }
  }
}

}  // namespace detail

// The operands are those of `elementwise`, in either order, or one of them and a scalar, which leaves the elements'
// type as it is. NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators.
#define TEGEL_FRAGMENT_OPERATOR(symbol, op)                                                    \
  template <class A, class B>                                                                  \
  TEGEL_FN auto operator symbol(const A& a, const B& b) requires(detail::HeldOperands<A, B>) { \
    return detail::held_op<detail::arch::Op::op>(a, b);                                        \
  }                                                                                            \
  template <detail::HeldByThreads A, class B>                                                  \
  TEGEL_FN A& operator symbol##=(A& a, const B& b) requires(detail::HeldOperands<A, B>) {      \
    return a = a symbol b;                                                                     \
  }
// NOLINTEND(bugprone-macro-parentheses)
TEGEL_FRAGMENT_OPERATOR(+, add)
TEGEL_FRAGMENT_OPERATOR(-, subtract)
TEGEL_FRAGMENT_OPERATOR(*, multiply)
TEGEL_FRAGMENT_OPERATOR(/, divide)
#undef TEGEL_FRAGMENT_OPERATOR

}  // namespace TEGEL_NAMESPACE
