#include "corpus/corpus.hpp"

#include <filesystem>
#include <fstream>
#include <map>
#include <tegel/testing.hpp>

namespace tegel::corpus {
namespace {

CheckReport report_of(const Bug& bug, bool fixed) {
  return run_checked(
      [&] {
        Queue q;
        bug.run(q, fixed);
        q.wait();
      },
      {.steps = 3'000'000});
}

/// The pieces of text that each line's finding must hold.
std::map<int, std::vector<std::string>> expected_of(const Bug& bug) {
  std::map<int, std::vector<std::string>> expected;
  std::vector<std::string> pieces;
  std::ifstream source(bug.file);
  std::string line;
  for (int number = 1; number < bug.line && std::getline(source, line); ++number) {
    if (line.starts_with("BUG(")) expected.clear();
    if (const std::size_t mark = line.find("//! "); mark != line.npos) {
      pieces.push_back(line.substr(mark + 4));
    } else if (!pieces.empty()) {
      expected[number] = std::exchange(pieces, {});
    }
  }
  return expected;
}

class Corpus : public testing::TestWithParam<Bug> {};

TEST_P(Corpus, GivesItsReport) {
  const Bug& bug = GetParam();
#ifdef __clang__
  if (bug.name == std::string("cast_to_vector") || bug.name == std::string("odd_pitch")) {
    GTEST_SKIP() << "clang does not check the alignment of a struct that is only copied";
  }
#endif
  const CheckReport report = report_of(bug, false);
  SCOPED_TRACE(to_string(report));
  auto expected = expected_of(bug);
  ASSERT_FALSE(expected.empty());
  EXPECT_EQ(report.findings.size(), expected.size());
  for (const Finding& finding : report.findings) {
    EXPECT_TRUE(std::filesystem::equivalent(finding.parties[0].file, bug.file));
    EXPECT_TRUE(expected.contains(finding.parties[0].line));
    for (const std::string& piece : expected[finding.parties[0].line]) {
      EXPECT_NE(to_string(finding).find(piece), std::string::npos) << piece;
    }
  }
}

TEST_P(Corpus, HasACleanTwin) {
  const CheckReport report = report_of(GetParam(), true);
  EXPECT_EQ(report.launches, 1);
  EXPECT_TRUE(report.findings.empty()) << to_string(report);
}

TEST_P(Corpus, GivesTheSameReportAgain) {
  EXPECT_EQ(to_string(report_of(GetParam(), false)), to_string(report_of(GetParam(), false)));
}

INSTANTIATE_TEST_SUITE_P(All, Corpus, testing::ValuesIn(bugs()), [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace tegel::corpus
