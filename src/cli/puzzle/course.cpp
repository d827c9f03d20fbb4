#include "course.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "cli/installation.hpp"

namespace tegel::cli {
namespace {

/// The number that follows `start` in a line, and the text after the next space; nothing for any other line.
std::optional<std::pair<int, std::string>> numbered(std::string_view line, std::string_view start) {
  const std::size_t space = line.find(' ', start.size());
  if (!line.starts_with(start) || space == line.npos) return std::nullopt;
  const std::string rest(line.substr(space + 1));
  return std::pair(std::atoi(line.data() + start.size()), rest.substr(0, rest.find_last_not_of(".\r") + 1));
}

Puzzle read_puzzle(const fs::path& file) {
  const std::string text = read_file(file);
  const std::vector<std::string_view> lines = split_lines(text);
  const auto heading = lines.empty() ? std::nullopt : numbered(lines[0], "// Puzzle ");
  if (!heading) throw Failure("'" + file.string() + "' has lost its first line, \"// Puzzle N. TITLE\"");
  Puzzle puzzle{heading->first, heading->second, file, file.parent_path() / "solutions" / file.filename(), {}};
  for (const std::string_view line : lines) {
    if (const auto goal = numbered(line, "// Goal: at most ")) puzzle.goals.push_back({goal->first, goal->second});
  }
  return puzzle;
}

}  // namespace

Index Goal::found_in(const CheckReport& report) const {
  std::map<std::string, Index> counts{{"wasted sectors", 0}, {"wasted wavefronts", 0}};
  for (const std::string memory : {"global ", "shared "}) {
    for (const char* operation : {"load", "store", "atomic"}) counts[memory + operation + " requests"] = 0;
  }
  for (const LineProfile& line : report.profile) {
    counts[(line.is_shared ? "shared " : "global ") + line.operation + " requests"] += line.requests;
    counts[line.is_shared ? "wasted wavefronts" : "wasted sectors"] += std::max(line.cost - line.ideal, Index{0});
  }
  if (!counts.contains(measure)) throw Failure("the puzzle has a goal for '" + measure + "', which no profile counts");
  return counts[measure];
}

fs::path course_folder() { return installation::data_dir() / "puzzles"; }

std::vector<Puzzle> read_course() {
  std::vector<Puzzle> course;
  std::error_code ignored;
  for (const fs::directory_entry& file : fs::directory_iterator(course_folder(), ignored)) {
    const std::string name = file.path().filename();
    const bool is_puzzle = name.find_first_not_of("0123456789") == 2 && name[2] == '_';
    if (is_puzzle && fs::exists(course_folder() / "solutions" / name)) course.push_back(read_puzzle(file));
  }
  if (course.empty()) throw Failure("there are no puzzles in '" + course_folder().string() + "'; install Tegel again");
  std::ranges::sort(course, {}, &Puzzle::number);
  return course;
}

namespace {

/// A copy of the attempt as it was when it passed.
fs::path record_of(const fs::path& attempt) { return attempt.parent_path() / ".solved" / attempt.filename(); }

}  // namespace

void record_solved(const fs::path& attempt, const std::string& text) {
  std::error_code ignored;
  fs::create_directory(record_of(attempt).parent_path(), ignored);
  write_file(record_of(attempt), text);
}

Progress progress_of(const fs::path& attempt) {
  const std::optional<std::string> solved = try_read(record_of(attempt));
  if (!solved) return Progress::open;
  return solved == try_read(attempt) ? Progress::solved : Progress::edited;
}

int copy_course(const fs::path& folder) {
  int kept = 0;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(course_folder())) {
    const fs::path inside = file.path().lexically_relative(course_folder());
    if (!file.is_regular_file() || *inside.begin() == "solutions") continue;
    const fs::path copy = folder / inside;
    std::error_code error;
    fs::create_directories(copy.parent_path(), error);
    if (error) throw Failure("cannot make the folder '" + copy.parent_path().string() + "': " + error.message());
    if (fs::exists(fs::symlink_status(copy))) {
      ++kept;
    } else {
      write_file(copy, read_file(file));  // an installed file may be read-only, and a true copy would be too
    }
  }
  return kept;
}

}  // namespace tegel::cli
