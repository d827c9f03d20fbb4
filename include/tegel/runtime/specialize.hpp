#pragma once

#include "tegel/layout/coord.hpp"

namespace TEGEL_NAMESPACE {

/// One case for `specialize`. A `dyn` matches any size, and stays a run-time value.
template <Index... Values>
struct Sizes {};

namespace detail {

template <Index Value>
auto as_listed([[maybe_unused]] Index size) {
  if constexpr (Value == dyn) {
    return size;
  } else {
    return Const<Value>{};
  }
}

template <Index... Values, Index... I, int N, class Fast>
bool try_case(Sizes<Values...>, std::integer_sequence<Index, I...>, const Coord<N>& sizes, Fast& fast) {
  static_assert(sizeof...(Values) == N, "each case of specialize must list as many sizes as it is given");
  if (!((Values == dyn || Values == sizes[I]) && ...)) return false;
  fast(as_listed<Values>(sizes[I])...);
  return true;
}

}  // namespace detail

/// Calls fast(sizes...) with `Const`s for the first case that matches `sizes`, and general(sizes...) if none does:
///
///     specialize<Sizes<1024, 1024>, Sizes<dyn, 64>>(Coord{rows, cols}, [&](auto rows, auto cols) {...}, general);
template <class... Cases, int N, class Fast, class General>
void specialize(const Coord<N>& sizes, [[maybe_unused]] Fast fast, General general) {
  if ((detail::try_case(Cases{}, std::make_integer_sequence<Index, N>{}, sizes, fast) || ...)) return;
  detail::with_indices<N>([&](auto... i) { general(sizes[i]...); });
}

}  // namespace TEGEL_NAMESPACE
