#pragma once

#include <utility>

#include "tegel/base/index.hpp"

// std::tuple for kernels.
namespace TEGEL_NAMESPACE::detail {

template <Index I, class T>
struct Slot {
  T value;
};

template <class Indices, class... T>
struct Slots;
template <Index... I, class... T>
struct Slots<std::integer_sequence<Index, I...>, T...> : Slot<I, T>... {};

template <Index I, class T>
TEGEL_FN constexpr const T& slot(const Slot<I, T>& from) {
  return from.value;
}

template <Index I, class T>
TEGEL_FN constexpr T& slot(Slot<I, T>& from) {
  return from.value;
}

}  // namespace TEGEL_NAMESPACE::detail
