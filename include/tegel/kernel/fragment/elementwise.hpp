#pragma once

#include <cstring>

#include "tegel/kernel/fragment/exchange.hpp"
#include "tegel/numeric/small_float.hpp"

// A function of each element of fragments, of the values for their rows and columns, and of scalars.
namespace TEGEL_NAMESPACE {
namespace detail {

/// The form in which two operands meet, with ints as its elements. A scalar has none.
template <class A, class B>
constexpr auto joint_form() {
  if constexpr (!HeldByThreads<B>) {
    return std::type_identity<A>{};
  } else if constexpr (!HeldByThreads<A> || (is_line_values<A> && is_fragment<B>)) {
    return std::type_identity<typename B::template With<int>>{};
  } else if constexpr (is_fragment<A>) {
    return std::type_identity<A>{};
  } else if constexpr (A::along == B::along) {
    return std::type_identity<A>{};
  } else {
    using Row = typename std::conditional_t<A::along == 0, A, B>::LineSpread;
    using Col = typename std::conditional_t<A::along == 0, B, A>::LineSpread;
    constexpr bool fit = Row::major != Col::major && Row::lanes * Col::lanes == warp_size &&
                         Row::warps * Col::warps * warp_size == A::threads;
    return std::conditional<fit, FragmentOver<int, Row, Col, A::threads>,
                            Fragment<int, Row::extent, Col::extent, A::threads>>{};
  }
}

template <class Form, class... X>
struct FormOf {
  using type = Form;
};
template <class Form, class X, class... Rest>
struct FormOf<Form, X, Rest...> : FormOf<typename decltype(joint_form<Form, X>())::type, Rest...> {};

template <class Form, class X>
TEGEL_FN constexpr bool lines_up() {
  if constexpr (!HeldByThreads<X>) {
    return true;
  } else if constexpr (is_fragment<X>) {
    return X::threads == Form::threads && X::rows == Form::rows && X::cols == Form::cols;
  } else {
    return X::threads == Form::threads && X::extent(0) == Form::extent(X::along);
  }
}

/// An operand, with its elements in the threads where those of a `Form` are.
template <class Form, class X>
TEGEL_FN decltype(auto) spread_as(const X& operand) {
  if constexpr (!HeldByThreads<X> || !lines_up<Form, X>()) {
    return operand;
  } else {
    note_use(&operand);
    if constexpr (is_fragment<Form> && is_line_values<X>) {
      return respread<typename LinesOf<Form, X::along>::template With<typename X::value_type>>(operand);
    } else {
      return respread<typename Form::template With<typename X::value_type>>(operand);
    }
  }
}

/// What an operand holds at (i, j).
template <class X>
TEGEL_FN const auto& held_at(const X& operand, [[maybe_unused]] int i, [[maybe_unused]] int j) {
  if constexpr (is_fragment<X>) {
    return operand.held[i][j];
  } else if constexpr (is_line_values<X>) {
    return operand.held[X::along == 0 ? i : j];
  } else {
    return operand;
  }
}

template <class Form, class F, class... X>
TEGEL_FN auto map_held(F& f, const X&... operands) {
  using Value = std::remove_cvref_t<decltype(f(held_at(operands, 0, 0)...))>;
  typename Form::template With<Value> result;
  TEGEL_UNROLL
  for (int i = 0; i < int{std::extent_v<decltype(result.held), 0>}; ++i) {
    if constexpr (is_fragment<Form>) {
      constexpr int count = std::extent_v<decltype(result.held), 1>;
      // Two halves share a register only if they are written as one word.
      if constexpr (Half<Value> && count % 2 == 0 && arch::real_threads) {
        TEGEL_UNROLL
        for (int j = 0; j < count; j += 2) {
          const std::uint32_t word =
              arch::pair_of(f(held_at(operands, i, j)...).bits, f(held_at(operands, i, j + 1)...).bits);
          std::memcpy(static_cast<void*>(&result.held[i][j]), &word, sizeof word);
        }
      } else {
        TEGEL_UNROLL
        for (int j = 0; j < count; ++j) result.held[i][j] = f(held_at(operands, i, j)...);
      }
    } else {
      result.held[i] = f(held_at(operands, i, i)...);
    }
  }
  return result;
}

}  // namespace detail

/// f of the operands' elements. Each operand is a fragment, the values for its rows or columns, or a scalar; those for
/// rows and those for columns make a fragment together. f must not touch memory: where a spread does not fit its
/// fragment exactly, f also meets undefined values, whose results are dropped.
template <class F, class First, class... Rest>
TEGEL_FN auto elementwise(F f, const First& first, const Rest&... rest) requires(detail::HeldByThreads<First> ||
                                                                                 (detail::HeldByThreads<Rest> || ...)) {
  using Form = typename detail::FormOf<void, First, Rest...>::type;
  static_assert(detail::lines_up<Form, First>() && (detail::lines_up<Form, Rest>() && ...),
                "these operands differ in their extents or their threads; a PerRow goes with as many rows, a PerCol "
                "with as many columns");
  return detail::map_held<Form>(f, detail::spread_as<Form>(first), detail::spread_as<Form>(rest)...);
}

/// A fragment with its rows as columns. No element changes its thread.
template <detail::AnyFragment F>
TEGEL_FN auto transposed(const F& fragment) {
  detail::note_use(&fragment);
  detail::FragmentOver<typename F::value_type, typename F::ColSpread, typename F::RowSpread, F::threads> result;
  TEGEL_UNROLL
  for (int i = 0; i < int{std::extent_v<decltype(F::held), 0>}; ++i) {
    TEGEL_UNROLL
    for (int j = 0; j < int{std::extent_v<decltype(F::held), 1>}; ++j) result.held[j][i] = fragment.held[i][j];
  }
  return result;
}

/// The values for a fragment's rows as those for the columns of its transpose, and the reverse.
template <class T, int Along, class Spread, int Threads>
TEGEL_FN auto transposed(const detail::LineValues<T, Along, Spread, Threads>& values) {
  detail::LineValues<T, 1 - Along, Spread, Threads> result;
  TEGEL_UNROLL
  for (int i = 0; i < result.count; ++i) result.held[i] = values.held[i];
  return result;
}

}  // namespace TEGEL_NAMESPACE
