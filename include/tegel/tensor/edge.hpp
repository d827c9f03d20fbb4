#pragma once

#include "tegel/base/index.hpp"

// What a load gives for a coordinate past a tensor's edge.
namespace TEGEL_NAMESPACE {
namespace detail {

template <class T>
struct Fill {
  T value;
};

struct Clamp {
  TEGEL_FN static constexpr Index move_inside(Index i, Index extent) {
    if (i < 0) return 0;
    return i < extent ? i : extent - 1;
  }
};

struct Wrap {
  TEGEL_FN static constexpr Index move_inside(Index i, Index extent) {
    if (0 <= i && i < extent) return i;
    const Index rest = i % extent;
    return rest < 0 ? rest + extent : rest;
  }
};

template <class E>
inline constexpr bool is_fill = false;
template <class T>
inline constexpr bool is_fill<Fill<T>> = true;

template <class E>
concept EdgeRule = is_fill<E> || std::is_same_v<E, Clamp> || std::is_same_v<E, Wrap>;

}  // namespace detail

/// Past the edge lies `value`.
template <class T>
TEGEL_FN constexpr detail::Fill<T> fill(T value) {
  return {value};
}

/// Past the edge, the nearest element repeats. An empty tensor gives zeros.
inline constexpr detail::Clamp clamped{};

/// Past the edge, the tensor repeats. An empty tensor gives zeros.
inline constexpr detail::Wrap wrapped{};

}  // namespace TEGEL_NAMESPACE
