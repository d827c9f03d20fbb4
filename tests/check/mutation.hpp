#pragma once

#include <tegel/testing.hpp>

namespace tegel {

template <class T = float, class... Extents>
auto ones(Queue& q, Extents... extents) {
  return q.upload(std::vector<T>((extents * ...), T(1)), extents...);
}

/// Expects `work` to be clean, to pass at least `least` barriers and waits, and to be found wrong without each of them,
/// but for exactly `spare`.
template <class Work>
void expect_clean_and_tight(std::size_t least, Work work, std::size_t spare = 0) {
  const CheckReport report = run_checked(work, {.list_waits = true});
  ASSERT_GT(report.launches, 0);
  ASSERT_TRUE(report.findings.empty()) << to_string(report);
  EXPECT_GE(report.waits.size(), least);
  std::vector<std::string> unneeded;
  for (const std::string& wait : report.waits) {
    if (run_checked(work, {.skip_wait = wait}).errors() == 0) unneeded.push_back(wait);
  }
  EXPECT_EQ(unneeded.size(), spare) << "nothing is found without " << ::testing::PrintToString(unneeded);
}

}  // namespace tegel
