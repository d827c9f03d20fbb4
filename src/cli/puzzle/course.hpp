#pragma once

#include "cli/system.hpp"
#include "tegel/runtime/check/checker.hpp"

// The course in puzzles/. A file's first line is "// Puzzle N. TITLE", and each "// Goal: at most N WHAT." sets a goal.
namespace tegel::cli {

/// A limit on something that the profile counts.
struct Goal {
  Index most;
  /// "wasted sectors", "wasted wavefronts", or as in "global load requests".
  std::string measure;

  Index found_in(const CheckReport& report) const;
};

struct Puzzle {
  int number;
  std::string title;
  /// As Tegel ships them.
  fs::path blank;
  fs::path solution;
  std::vector<Goal> goals;
};

fs::path course_folder();

/// In order. Throws Failure if there are none.
std::vector<Puzzle> read_course();

/// Whether a learner's file has passed, and whether it has changed since.
enum class Progress { open, solved, edited };
Progress progress_of(const fs::path& attempt);

/// Notes, in the file's folder, that it passed with this text. Throws Failure where it cannot.
void record_solved(const fs::path& attempt, const std::string& text);

/// Copies the puzzles and their headers into a folder, and returns how many files it left as they were.
int copy_course(const fs::path& folder);

}  // namespace tegel::cli
