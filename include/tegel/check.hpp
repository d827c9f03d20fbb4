#pragma once

#include "tegel/tegel.hpp"

// This one comes before the rest.
#include "tegel/base/hide_macros.hpp"

// The checker from inside a program, and a comparison of results. tegel/testing.hpp wraps them for GoogleTest.
#include "tegel/runtime/check/checker.hpp"

namespace TEGEL_NAMESPACE {

/// Calls f(), and returns what the checker found in its launches. That is neither printed nor held against the
/// program. It compiles only in a checked build, where it cannot pass for lack of a checker.
template <class F>
CheckReport run_checked(F f, const CheckOptions& options = {}) {
  static_assert(detail::arch::is_checked || sizeof(F) == 0,
                "run_checked needs a checked build: use tegel check, or link the CMake target tegel::checked");
  return hooks::checker::collect(
      options, [](void* context) { (*static_cast<F*>(context))(); }, &f);
}

/// Two values agree if they are equal, both NaN, or within `absolute + relative * |expected|`.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

/// It is true if all agree.
struct Comparison {
  Index differing = 0;
  /// Names the first coordinates that differ, with both values.
  std::string text;
  explicit operator bool() const { return text.empty(); }
};

/// Writes its text, or that all agree, to standard output.
inline void print(const Comparison& comparison) {
  std::puts(comparison ? "all elements agree" : comparison.text.c_str());
}

namespace detail {

template <class T, class U>
bool agree(const T& found, const U& expected, const Tolerance& tolerance) {
  if constexpr (is_vec<T>) {
    bool all_agree = true;
    for (int i = 0; i < T::width; ++i) all_agree &= agree(found[i], expected[i], tolerance);
    return all_agree;
  } else {
    // A long double holds every 64-bit integer.
    const auto a = static_cast<long double>(+found);
    const auto b = static_cast<long double>(+expected);
    const long double room = static_cast<long double>(tolerance.absolute) +
                             static_cast<long double>(tolerance.relative) * __builtin_fabsl(b);
    return a == b || (a != a && b != b) || (__builtin_isfinite(b) && __builtin_fabsl(a - b) <= room);
  }
}

template <class T>
std::string value_text(const T& value) {
  if constexpr (is_vec<T>) {
    std::string lanes;
    for (int i = 0; i < T::width; ++i) lanes += (i == 0 ? "(" : ", ") + value_text(value[i]);
    return lanes + ')';
  } else if constexpr (std::is_integral_v<T>) {
    return text(value);
  } else {
    char digits[32];
    std::snprintf(digits, sizeof digits, "%.*g", sizeof(T) > 4 ? 17 : 9, static_cast<double>(+value));
    return digits;
  }
}

template <class Found, class Expected>
Comparison compare_values(const Dims& shape, const Found& found, const Expected& expected, const Tolerance& tolerance) {
  constexpr Index most_shown = 5;
  Comparison result;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const typename Found::value_type value = found[i];
    const HostElement<Expected> wanted = std::data(expected)[i];
    if (agree(value, wanted, tolerance) || ++result.differing > most_shown) continue;
    Dims at = shape;
    for (Index axis = shape.size() - 1, rest = static_cast<Index>(i); axis >= 0; rest /= shape[axis--]) {
      at[axis] = rest % shape[axis];
    }
    result.text += text("\n  at ", at, ": found ", value_text(value), ", expected ", value_text(wanted));
  }
  if (result.differing == 0) return result;
  result.text = text(result.differing, " of ", found.size(), " elements differ:", result.text,
                     result.differing > most_shown ? "\n  ..." : "");
  return result;
}

}  // namespace detail

/// Compares a tensor with another, or with host values in row-major order. It works on every device, and waits.
template <TensorLike Found, class Expected>
Comparison compare(Queue& q, const Found& found, const Expected& expected, const Tolerance& tolerance = {}) {
  const Dims shape = AnyLayout(found.layout()).shape();
  if constexpr (TensorLike<Expected>) {
    const Dims other = AnyLayout(expected.layout()).shape();
    if (shape != other) return {found.size(), detail::text("the shape is ", shape, ", but ", other, " was expected")};
    return detail::compare_values(shape, q.download(found), q.download(expected), tolerance);
  } else {
    if (found.size() != static_cast<Index>(std::size(expected))) {
      return {found.size(),
              detail::text("the shape is ", shape, ", but ", std::size(expected), " values were expected")};
    }
    return detail::compare_values(shape, q.download(found), expected, tolerance);
  }
}

}  // namespace TEGEL_NAMESPACE

#include "tegel/base/restore_macros.hpp"
