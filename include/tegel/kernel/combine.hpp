#pragma once

#include <type_traits>

#include "tegel/base/macros.hpp"

// Operators for reductions and scans.
namespace TEGEL_NAMESPACE {

// NOLINTBEGIN(readability-identifier-naming): spelled like the standard library's
struct plus {
  template <class T>
  TEGEL_FN constexpr T operator()(const T& a, const T& b) const {
    static_assert(!std::is_same_v<T, bool>, "a sum of bools is a bool; to count, convert each to int");
    return static_cast<T>(a + b);
  }
};

struct multiplies {
  template <class T>
  TEGEL_FN constexpr T operator()(const T& a, const T& b) const {
    return static_cast<T>(a * b);
  }
};

/// For scalars. A NaN wins, as in PyTorch.
struct minimum {
  template <class T>
  TEGEL_FN constexpr T operator()(const T& a, const T& b) const {
    return a != a || a <= b ? a : b;  // NOLINT(misc-redundant-expression)
  }
};

struct maximum {
  template <class T>
  TEGEL_FN constexpr T operator()(const T& a, const T& b) const {
    return a != a || a >= b ? a : b;  // NOLINT(misc-redundant-expression)
  }
};
// NOLINTEND(readability-identifier-naming)

}  // namespace TEGEL_NAMESPACE
