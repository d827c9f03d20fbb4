#pragma once

#include <tegel/check.hpp>

using namespace tegel;

/// Small integers, which add and multiply exactly.
template <class T = float>
std::vector<T> sample(int count) {
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i) values[i] = i * 37 % 101 - 50;
  return values;
}

/// Ends the program with status 1 unless the tensor holds those values.
inline void expect(Queue& q, const TensorLike auto& found, const std::vector<double>& expected,
                   double tolerance = 1e-4) {
  const Comparison comparison = compare(q, found, expected, {.absolute = tolerance});
  if (comparison) return;
  std::puts(comparison.text.c_str());
  std::exit(1);
}
