#pragma once

#include <utility>

#include "tegel/base/index.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

TEGEL_CALLS_ANY
template <class F, Index... I>
TEGEL_FN constexpr decltype(auto) call_with(F& f, std::integer_sequence<Index, I...>) {
  return f(Const<I>{}...);
}

TEGEL_CALLS_ANY
template <class F, Index... I>
TEGEL_FN constexpr void call_each([[maybe_unused]] F& f, std::integer_sequence<Index, I...>) {
  (static_cast<void>(f(Const<I>{})), ...);
}

/// f(Const<0>{}, ..., Const<N - 1>{}).
template <Index N, class F>
TEGEL_FN constexpr decltype(auto) with_indices(F&& f) {
  return call_with(f, std::make_integer_sequence<Index, N>{});
}

}  // namespace detail

/// Calls f(Const<0>{}), ..., f(Const<N - 1>{}) in order: a loop that is unrolled on every back end.
template <Index N, class F>
TEGEL_FN constexpr void unroll(F&& f) {
  detail::call_each(f, std::make_integer_sequence<Index, N>{});
}

}  // namespace TEGEL_NAMESPACE
