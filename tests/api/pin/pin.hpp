#pragma once

#include <tegel/tegel.hpp>

#include <type_traits>

namespace pin {

using namespace tegel;

template <class A, class B>
constexpr bool same = std::is_same_v<A, B>;

/// `is<T>(a, b)` compiles if each value has the type T.
template <class T, class... Values>
TEGEL_FN void is(const Values&... /*values*/) {
  static_assert((same<T, Values> && ...), "the type of a public expression has changed");
}

/// The same for tensors and layouts, whose types are promised only in their element and rank.
template <class T, int Rank, class... Views>
void is_view(const Views&... /*views*/) {
  static_assert(((same<T, typename Views::element_type> && Views::rank == Rank) && ...));
}

template <int Rank, class... Layouts>
void has_rank(const Layouts&... /*layouts*/) {
  static_assert(((Layouts::rank == Rank) && ...));
}

}  // namespace pin
