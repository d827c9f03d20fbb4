#include "cli/puzzle/course.hpp"
#include "workspace.hpp"

namespace tegel::cli {
namespace {

// .ci/course runs every blank and every solution.
class Puzzles : public WarmWorkspace {
 protected:
  Finished puzzle(const Words& arguments) const {
    Words command{TEGEL_PROGRAM, "puzzle"};
    append(command, arguments);
    return call(command);
  }

  static testing::AssertionResult unsolved(const Finished& finished, const std::string& words) {
    if (finished.status == 1) return holds(finished.output, words);
    return testing::AssertionFailure() << "status " << finished.status << ":\n" << finished.output;
  }
};

TEST_F(Puzzles, AreListed) {
  const Finished listed = puzzle({});
  EXPECT_EQ(listed.status, 0);
  EXPECT_TRUE(listed.output.starts_with("  1  Map: one thread for each element\n  2  Zip")) << listed.output;
  EXPECT_EQ(puzzle({"--list"}).output, listed.output);
}

TEST_F(Puzzles, AreCopiedWithoutSolutionsAndNeverOverAnAttempt) {
  write(awkward + "/01_map.cpp", "mine");
  EXPECT_TRUE(holds(puzzle({"--init", awkward}).output, "1 file that it held already"));
  EXPECT_EQ(read_file(awkward + "/01_map.cpp"), "mine");
  EXPECT_EQ(read_file(awkward + "/02_zip.cpp"), read_file(course_folder() / "02_zip.cpp"));
  EXPECT_TRUE(fs::exists(awkward + "/judges/trial.hpp"));
  EXPECT_FALSE(fs::exists(awkward + "/solutions"));
  EXPECT_TRUE(refused(puzzle({"--init", awkward + "/01_map.cpp"}), "cannot make the folder"));
}

TEST_F(Puzzles, ShowExpectedAgainstFound) {
  ASSERT_EQ(puzzle({"--init"}).status, 0);
  std::string text = read_file("puzzles/01_map.cpp");
  const std::string gap = "// Your code goes here.";
  write("puzzles/01_map.cpp", text.replace(text.find(gap), gap.size(), "if (i < 7) out(i) = i ? 2 * in(i) + 1 : -5;"));
  const Finished tried = puzzle({"1"});
  EXPECT_TRUE(unsolved(tried, "in[8]: 2 of 8 outputs wrong"));
  for (const char* part : {"\n  expected  ", "\n  found             -5*", "unset*\n"})
    EXPECT_TRUE(holds(tried.output, part));
}

TEST_F(Puzzles, AreMarkedOnceSolved) {
  ASSERT_EQ(puzzle({"--init"}).status, 0);
  ASSERT_EQ(puzzle({"1", "--solution"}).status, 0);
  EXPECT_FALSE(holds(puzzle({}).output, "solved"));
  std::string text = read_file("puzzles/01_map.cpp");
  const std::string gap = "// Your code goes here.";
  write("puzzles/01_map.cpp", text.replace(text.find(gap), gap.size(), "out(i) = 2 * in(i) + 1;"));
  ASSERT_EQ(puzzle({"1"}).status, 0);
  EXPECT_TRUE(holds(puzzle({}).output, "each element  [solved]\n  2  Zip"));
  EXPECT_TRUE(holds(puzzle({}).output, "\n1 of 37 solved."));
  write("puzzles/01_map.cpp", text + '\n');
  EXPECT_TRUE(holds(puzzle({}).output, "[solved, and edited since]"));
}

TEST_F(Puzzles, PassNoProgramThatRunsNoKernelOrCrashes) {
  write("a.cpp", "int main() {}");
  EXPECT_TRUE(unsolved(puzzle({"1", "a.cpp"}), "no kernel ran"));
  write("a.cpp", "int main() { return 3; }");
  EXPECT_TRUE(unsolved(puzzle({"01", "a.cpp"}), "ended with status 3"));
  write("a.cpp", "int main() {");
  EXPECT_TRUE(refused(puzzle({"1", "a.cpp"}), "cannot build"));
}

TEST_F(Puzzles, RefuseWrongCalls) {
  for (const char* number : {"0", "99", "1x", "map"}) EXPECT_TRUE(refused(puzzle({number}), "give a number from 1 to"));
  EXPECT_TRUE(refused(puzzle({"1", "none.cpp"}), "none.cpp"));
  EXPECT_TRUE(refused(puzzle({"--solution"}), "requires N"));
  EXPECT_TRUE(refused(puzzle({"1", "--", "x"}), "takes no arguments"));
}

TEST(Goals, CountWhatTheyName) {
  CheckReport report;
  report.profile = {{"a", 1, "in", false, "load", 2, 16, 8, {}},
                    {"a", 2, "in", false, "load", 3, 12, 12, {}},
                    {"a", 3, "cells", true, "load", 7, 39, 7, {}}};
  EXPECT_EQ((Goal{0, "global load requests"}.found_in(report)), 5);
  EXPECT_EQ((Goal{0, "shared store requests"}.found_in(report)), 0);
  EXPECT_EQ((Goal{0, "wasted sectors"}.found_in(report)), 8);
  EXPECT_EQ((Goal{0, "wasted wavefronts"}.found_in(report)), 32);
  EXPECT_THROW((Goal{0, "loads"}.found_in(report)), Failure);
}

}  // namespace
}  // namespace tegel::cli
