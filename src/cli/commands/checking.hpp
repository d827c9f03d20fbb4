#pragma once

#include "command.hpp"
#include "replayed_input.hpp"
#include "tegel/runtime/check/checker.hpp"

// What `tegel check` and `tegel profile` share.
namespace tegel::cli {

struct CheckRequest {
  Source source;
  CheckOptions options;
  std::string json, sarif;
  /// Whether the program runs more than once, each time on the same input; or in a debugger.
  bool repeats = false;
  bool debugs = false;
};

/// How a source is built for the checker. Findings need lines alone; describing variables takes a fifth longer.
Recipe checked_recipe(bool describes_variables);

/// Declares the source's options, the reports' and the checker's.
void add_check_options(CLI::App& command, CheckRequest& request);

struct CheckedRun {
  CheckReport report;
  /// The program's own.
  int status = 0;
};

/// A user's file, built for the checker.
class CheckedProgram {
 public:
  /// Prints the compiler's warnings, and keeps those about kernels as findings. `outputs` are the files that the
  /// command will write besides the reports.
  CheckedProgram(const CheckRequest& request, Words arguments, OutputFiles outputs = {});

  /// With `is_quiet` nothing of the program is shown.
  CheckedRun run(const CheckOptions& options, bool is_quiet = false);

  /// Replaces this process by a debugger, given as its `debugger_command`, that stops at the first finding.
  [[noreturn]] void debug(Words command) const;

  /// Prints the summary, writes the reports, and returns the command's exit status.
  int conclude(const CheckedRun& run) const;

 private:
  Words variables(const CheckOptions& options) const;

  const CheckRequest& request_;
  Build build_;
  Words arguments_;
  std::optional<ReplayedInput> input_;
  std::vector<Finding> warnings_;
};

}  // namespace tegel::cli
