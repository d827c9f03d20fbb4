#include <algorithm>
#include <cstdio>

#include "check/report_format.hpp"
#include "checking.hpp"
#include "cli/puzzle/course.hpp"
#include "profile_page.hpp"

namespace tegel::cli {
namespace {

/// The statuses that the judges in puzzles/judges give a program.
constexpr int wrong_output = 10;
constexpr int missed_goal = 11;

constexpr const char* usual_folder = "puzzles";

struct Options {
  std::string number;
  std::string folder;
  bool list = false;
  bool solution = false;
  CheckRequest request;
};

void say(const std::string& line) { write_stdout(line + '\n'); }

/// The learner's copy, if there is one.
std::optional<fs::path> find_copy(const Puzzle& puzzle) {
  for (const fs::path folder : {"", usual_folder}) {
    if (fs::exists(folder / puzzle.blank.filename())) return folder / puzzle.blank.filename();
  }
  return std::nullopt;
}

int list(const std::vector<Puzzle>& course) {
  int solved = 0;
  for (const Puzzle& puzzle : course) {
    const std::optional<fs::path> copy = find_copy(puzzle);
    const Progress progress = copy ? progress_of(*copy) : Progress::open;
    constexpr const char* marks[] = {"", "  [solved]", "  [solved, and edited since]"};
    std::printf("%3d  %s%s\n", puzzle.number, puzzle.title.c_str(), marks[static_cast<int>(progress)]);
    solved += int{progress != Progress::open};
  }
  if (solved > 0) say(detail::text("\n", solved, " of ", course.size(), " solved."));
  say("\n'tegel puzzle --init' gives you a copy to work on, and 'tegel puzzle N' tries your answer.");
  return 0;
}

int start(const std::vector<Puzzle>& course, const fs::path& folder) {
  const int kept = copy_course(folder);
  say("The puzzles are in '" + folder.string() + "'." +
      (kept > 0 ? " " + check::counted(kept, "file") + " that it held already stayed untouched." : ""));
  say("Read and edit " + course[0].blank.filename().string() + " there, and run 'tegel puzzle 1' in that folder.");
  return 0;
}

const Puzzle& choose(const std::vector<Puzzle>& course, const std::string& given) {
  const std::string number = given.substr(std::min(given.find_first_not_of('0'), given.size()));
  for (const Puzzle& puzzle : course) {
    if (std::to_string(puzzle.number) == number) return puzzle;
  }
  throw Failure("there is no puzzle '" + given + "'; give a number from 1 to " + std::to_string(course.back().number));
}

/// The learner's copy, or else the blank.
fs::path find_attempt(const Puzzle& puzzle) {
  if (const std::optional<fs::path> copy = find_copy(puzzle)) return *copy;
  say("There is no " + puzzle.blank.filename().string() + " here, so this is the untouched puzzle. " +
      "'tegel puzzle --init' gives you a copy.");
  return puzzle.blank;
}

/// Prints how each goal stands, after the profile if one is missed. Returns whether all are met.
bool meets_goals(const Puzzle& puzzle, const CheckReport& report) {
  const auto is_met = [&](const Goal& goal) { return goal.found_in(report) <= goal.most; };
  const bool all_met = std::ranges::all_of(puzzle.goals, is_met);
  if (!all_met) say('\n' + check::profile_table(report));
  for (const Goal& goal : puzzle.goals) {
    say(detail::text("Goal ", is_met(goal) ? "met" : "missed", ": ", goal.found_in(report), " ", goal.measure,
                     ", of at most ", goal.most));
  }
  return all_met;
}

/// Why the attempt does not pass; empty if it does.
std::string fault_of(const Puzzle& puzzle, const CheckedRun& run) {
  std::string kinds;
  for (const Finding& finding : run.report.findings) {
    if (finding.is_error && kinds.find(finding.kind) == kinds.npos) kinds += (kinds.empty() ? "" : ", ") + finding.kind;
  }
  const std::string errors = "the checker found errors (" + kinds + ")";
  if (run.status == wrong_output) return "the output is wrong" + (kinds.empty() ? "" : ", and " + errors);
  const char* const slow = "the output is right, but a goal is missed";
  if (run.status == missed_goal && kinds.empty()) return slow;
  if (!kinds.empty()) return (run.status == 0 ? "the output is right this time, but " : "") + errors;
  if (run.status != 0) return "the program ended with status " + std::to_string(run.status);
  if (run.report.launches == 0) return "no kernel ran";
  return meets_goals(puzzle, run.report) ? "" : slow;
}

int attempt(const std::vector<Puzzle>& course, Options options) {
  const Puzzle& puzzle = choose(course, options.number);
  CheckRequest& request = options.request;
  Source& source = request.source;
  say(detail::text("Puzzle ", puzzle.number, ". ", puzzle.title));
  if (options.solution) {
    source.path = puzzle.solution;
    say('\n' + read_file(puzzle.solution));
  }
  if (source.path.empty()) source.path = find_attempt(puzzle);
  Words none;
  finish_source(source, none);
  source.include_dirs.push_back(course_folder());
  say("Running " + check::printable(source.path) + " under the checker.\n");

  const std::string text = read_file(source.path);
  request.options.profile = !puzzle.goals.empty();
  CheckedRun run = CheckedProgram(request, {}).run(request.options);
  check::sort_by_line(run.report.profile);
  if (!request.json.empty()) write_file(request.json, check::to_json(run.report));
  if (const std::string fault = fault_of(puzzle, run); !fault.empty()) {
    say("Not solved: " + fault + '.');
    return 1;
  }
  if (!options.solution && fs::path(source.path).filename() == puzzle.blank.filename()) {
    try {
      record_solved(source.path, text);
    } catch (const Failure& failure) {
      say(std::string("The list of puzzles will not show this as solved: ") + failure.what());
    }
  }
  const Puzzle* const next = &puzzle + 1;
  say(&puzzle == &course.back() ? "Solved. That was the last one."
                                : "Solved. Next is " + next->blank.filename().string() + '.');
  return 0;
}

}  // namespace

Action define_puzzle(CLI::App& command) {
  auto options = std::make_shared<Options>();
  command.description("Learn to write GPU kernels from a course of puzzles, with no GPU");
  command.footer(
      "With no N, lists the puzzles. The exit status is 0 if the puzzle is solved, 1 if it is not, and 2 if\n"
      "the attempt does not build.");
  auto* number = command.add_option("N", options->number, "The puzzle to try")->type_name("");
  add_source_options(command, options->request.source);
  auto* file = command.get_option("FILE")->description("Your attempt; by default, the puzzle's file in . or ./puzzles");
  auto* listing = command.add_flag("--list", options->list, "List the puzzles")->excludes(number);
  auto* init = command.add_option("--init", options->folder, "Copy the puzzles into DIR, by default ./puzzles");
  init->type_name("[DIR]")->expected(0, 1)->excludes(number, listing);
  command.add_flag("--solution", options->solution, "Show a solution, and run it")->needs(number)->excludes(file);
  command.add_option("--json", options->request.json, "Write the checker's report as JSON")->type_name("OUT");
  return [options, number, init](const Words& arguments) {
    if (!arguments.empty()) throw Failure("a puzzle takes no arguments, but '" + arguments[0] + "' follows the --");
    const std::vector<Puzzle> course = read_course();
    if (init->count() > 0) return start(course, options->folder.empty() ? usual_folder : options->folder);
    return number->count() > 0 ? attempt(course, *options) : list(course);
  };
}

}  // namespace tegel::cli
