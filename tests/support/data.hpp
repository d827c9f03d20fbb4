#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "tegel/tegel.hpp"

namespace tegel::test {

/// first, first + 1, ...
template <class T>
std::vector<T> counting(Index count, int first = 0) {
  std::vector<T> values(count);
  for (Index i = 0; i < count; ++i) values[i] = static_cast<T>(first + i);
  return values;
}

/// Evenly spread over [-1, 1), the same for the same seed.
template <class T>
std::vector<T> noise(Index count, std::uint64_t seed) {
  std::vector<T> values(count);
  for (T& value : values) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    value = static_cast<T>(static_cast<float>(seed >> 40) / 0x1p23F - 1);
  }
  return values;
}

/// A row-major buffer of NaNs, so that an element that is never written fails any comparison.
template <class T, class... Extents>
auto poisoned(Queue& q, Extents... extents) {
  const T nan = static_cast<T>(std::numeric_limits<float>::quiet_NaN());
  return q.upload(std::vector<T>((Index{1} * ... * extents), nan), extents...);
}

/// Whether f() throws an E whose message holds each of `parts`.
template <class E, class F, class... Parts>
::testing::AssertionResult throws(F f, const Parts&... parts) {
  try {
    f();
  } catch (const E& error) {
    const std::string message = error.what();
    if (((message.find(parts) != std::string::npos) && ...)) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "the message is: " << message;
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

/// Whether each value lies within `tolerance` of the one expected.
template <class T>
::testing::AssertionResult near(const std::vector<T>& found, const std::vector<double>& expected, double tolerance) {
  if (found.size() != expected.size())
    return ::testing::AssertionFailure() << found.size() << " values, not " << expected.size();
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto value = static_cast<double>(found[i]);
    if (!(std::fabs(value - expected[i]) <= tolerance)) {
      return ::testing::AssertionFailure() << "value " << i << " is " << value << ", not " << expected[i];
    }
  }
  return ::testing::AssertionSuccess();
}

/// The elements of a tensor in host memory, in row-major order.
template <class V>
std::vector<typename V::value_type> elements(const V& t) {
  std::vector<typename V::value_type> values;
  for (Index number = 0; number < t.size(); ++number) {
    Coord<V::rank> at;
    Index rest = number;
    for (int axis = V::rank - 1; axis >= 0; rest /= t.extent(axis--)) at[axis] = rest % t.extent(axis);
    values.push_back(t(at));
  }
  return values;
}

}  // namespace tegel::test
