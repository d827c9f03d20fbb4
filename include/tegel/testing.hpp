#pragma once

#include <gtest/gtest.h>

#include "tegel/check.hpp"

// Assertions for GoogleTest, to go inside EXPECT_TRUE.
namespace TEGEL_NAMESPACE {

/// Whether `work()` launches a kernel, and the checker finds no error in any. A failure shows the report.
template <class Work>
testing::AssertionResult runs_clean(Work work, const CheckOptions& options = {}) {
  const CheckReport report = run_checked(work, options);
  return testing::AssertionResult(report.launches > 0 && report.errors() == 0) << '\n' << to_string(report);
}

/// As `compare`. A failure names the first coordinates that differ.
template <TensorLike Found, class Expected>
testing::AssertionResult matches(Queue& q, const Found& found, const Expected& expected, Tolerance tolerance = {}) {
  const Comparison comparison = compare(q, found, expected, tolerance);
  return testing::AssertionResult(static_cast<bool>(comparison)) << comparison.text;
}

}  // namespace TEGEL_NAMESPACE
