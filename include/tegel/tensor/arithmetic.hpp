#pragma once

#include "tegel/numeric/small_float.hpp"
#include "tegel/tensor/registers.hpp"

// One thread's work on small tensors of static shape, element by element. The layouts may differ, and shapes broadcast.
// All elements are read before any is written, so operands may overlap: `a += transposed(a)` is right.
namespace TEGEL_NAMESPACE {
namespace detail {

/// The loops are unrolled and the results held in registers.
inline constexpr Index max_small_tensor = 4096;

/// The static extent of an operand on the axis `from_end` before the last: 1 for a scalar, or for an axis it lacks.
template <class X>
TEGEL_FN constexpr Index operand_extent([[maybe_unused]] Index from_end) {
  if constexpr (Viewable<const X>) {
    using L = typename ViewOf<const X>::layout_type;
    static_assert(L::has_static_shape,
                  "elementwise work in one thread needs a static shape; use copy, for_each or an op for any other");
    return from_end < L::rank && L::has_static_shape ? L::static_extent(L::rank - 1 - from_end) : 1;
  } else {
    return 1;
  }
}

template <class X>
inline constexpr int operand_rank = 0;
template <class X>
requires Viewable<const X>
inline constexpr int operand_rank<X> = ViewOf<const X>::rank;

/// The element of an operand that goes with a coordinate of the result.
template <class T, class X, int Rank>
TEGEL_FN constexpr std::conditional_t<Viewable<const X>, T, Computed<T>> operand_at(
    const X& x, [[maybe_unused]] const Coord<Rank>& at) {
  if constexpr (Viewable<const X>) {
    static_assert(std::is_same_v<T, typename ViewOf<const X>::value_type>,
                  "elementwise arithmetic needs tensors of one element type; assign converts");
    constexpr int rank = operand_rank<X>;
    return with_indices<rank>([&]<Index... A>(Const<A>...) {
      return x.view()(
          (Const<operand_extent<X>(rank - 1 - A)>::value == 1 ? 0 : static_cast<int>(at[Rank - rank + A]))...);
    });
  } else {
    static_assert(!std::is_integral_v<T> || std::is_integral_v<X> || is_constant<X>,
                  "a tensor of integers needs an integer as its scalar operand");
    return static_cast<Computed<T>>(x);
  }
}

/// Calls f(number, coordinate) for each element of a static shape, in row-major order.
template <class L, class F>
TEGEL_FN constexpr void for_each_element(F f) {
  constexpr Index size = L().size();
  static_assert(size <= max_small_tensor, "elementwise work in one thread takes at most 4096 elements");
  TEGEL_UNROLL
  for (int number = 0; number < size; ++number) {
    Coord<L::rank> at;
    int rest = number;
    unroll<L::rank>([&]<Index Step>(Const<Step>) {
      constexpr int extent = L::static_extent(L::rank - 1 - Step) > 0 ? L::static_extent(L::rank - 1 - Step) : 1;
      at[L::rank - 1 - Step] = rest % extent;
      rest /= extent;
    });
    f(number, at);
  }
}

template <class A, class B>
TEGEL_FN constexpr Index common_extent(Index from_end) {
  const Index a = operand_extent<A>(from_end);
  const Index b = operand_extent<B>(from_end);
  return a == 1 || b == 1 || a == b ? (a == 1 ? b : a) : dyn;
}

template <class T, class A, class B, class Axes>
struct Combined;
template <class T, class A, class B, Index... I>
struct Combined<T, A, B, std::integer_sequence<Index, I...>> {
  static_assert(((common_extent<A, B>(I) != dyn) && ...),
                "elementwise arithmetic needs extents that are equal, or 1, counting axes from the last");
  using type = Registers<T, common_extent<A, B>(Index{sizeof...(I)} - 1 - I)...>;
};

/// `a Sign b` for each element.
template <char Sign, class A, class B>
TEGEL_FN constexpr auto combined(const A& a, const B& b) {
  using T = typename ViewOf<const std::conditional_t<Viewable<const A>, A, B>>::value_type;
  constexpr int rank = operand_rank<A> < operand_rank<B> ? operand_rank<B> : operand_rank<A>;
  using Result = typename Combined<T, A, B, std::make_integer_sequence<Index, rank>>::type;
  Result result{};
  for_each_element<typename Result::layout_type>([&](int number, const Coord<rank>& at) {
    const auto left = operand_at<T>(a, at);
    const auto right = operand_at<T>(b, at);
    if constexpr (Sign == '+') result.elements[number] = static_cast<T>(left + right);
    if constexpr (Sign == '-') result.elements[number] = static_cast<T>(left - right);
    if constexpr (Sign == '*') result.elements[number] = static_cast<T>(left * right);
    if constexpr (Sign == '/') result.elements[number] = static_cast<T>(left / right);
  });
  return result;
}

/// Whether every element of `Target` has exactly one element of X to go with it.
template <class X, class Target>
TEGEL_FN constexpr bool broadcasts_to() {
  for (int i = 0; i < operand_rank<X>; ++i) {
    if (operand_extent<X>(i) != 1 && operand_extent<X>(i) != operand_extent<Target>(i)) return false;
  }
  return operand_rank<X> <= operand_rank<Target>;
}

template <class A, class B>
concept EitherViewable = Viewable<const A> || Viewable<const B>;

}  // namespace detail

/// Gives each element of `target` the value at its coordinate in `source`, converted.
template <Viewable V, Viewable X>
TEGEL_FN constexpr void assign(V&& target, const X& source) {
  using View = detail::ViewOf<V>;
  using From = typename detail::ViewOf<const X>::value_type;
  using L = typename View::layout_type;
  static_assert(!std::is_const_v<typename View::element_type>, "cannot write to a tensor of const elements");
  static_assert(detail::operand_extent<View>(0) >= 0 && detail::broadcasts_to<X, View>(),
                "the source needs the target's extents, or 1, counting axes from the last");
  const View t = target.view();
  From values[L().size() > 0 ? L().size() : 1] = {};
  detail::for_each_element<L>(
      [&](int number, const Coord<L::rank>& at) { values[number] = detail::operand_at<From>(source, at); });
  detail::for_each_element<L>([&](int number, const Coord<L::rank>& at) {
    detail::with_indices<L::rank>([&](auto... axis) {
      t(static_cast<int>(at[axis])...) = static_cast<typename View::value_type>(values[number]);
    });
  });
}

/// The same for one value.
template <Viewable V, class X>
TEGEL_FN constexpr void assign(V&& target, X value) requires(!Viewable<X>) {
  using T = typename detail::ViewOf<V>::value_type;
  const T element = static_cast<T>(value);
  assign(target, Tensor<const T, Layout<>>(detail::Trusted{}, &element, Layout<>()));
}

// Each operator takes two tensors, or a tensor and a scalar, which is first converted to the elements' type, or to
// float for small floats. The result is a `Registers`.
#define TEGEL_TENSOR_OPERATOR(op, assigning, sign)                                                     \
  template <class A, class B>                                                                          \
  TEGEL_FN constexpr auto operator op(const A& a, const B& b) requires(detail::EitherViewable<A, B>) { \
    return detail::combined<sign>(a, b);                                                               \
  }                                                                                                    \
  template <Viewable V, class B>                                                                       \
  TEGEL_FN constexpr void operator assigning(V&& target, const B& b) {                                 \
    assign(target, detail::combined<sign>(target.view(), b));                                          \
  }
TEGEL_TENSOR_OPERATOR(+, +=, '+')
TEGEL_TENSOR_OPERATOR(-, -=, '-')
TEGEL_TENSOR_OPERATOR(*, *=, '*')
TEGEL_TENSOR_OPERATOR(/, /=, '/')
#undef TEGEL_TENSOR_OPERATOR

}  // namespace TEGEL_NAMESPACE
