#pragma once

#include "command.hpp"
#include "tegel/runtime/check/checker.hpp"

// What `tegel check` and `tegel profile` share.
namespace tegel::cli {

struct CheckRequest {
  Source source;
  CheckOptions options;
  std::string json;
};

/// How a source is built for the checker.
Recipe checked_recipe();

/// Declares the source's options, --json, --sample, --resident and --steps.
void add_check_options(CLI::App& command, CheckRequest& request);

/// Refuses now what could not be written after a long run, or would overwrite the source.
void demand_writable(const char* option, const std::string& path, const Source& source);

struct CheckedRun {
  CheckReport report;
  /// The program's own.
  int status = 0;
};

/// A user's file, built for the checker.
class CheckedProgram {
 public:
  /// Prints the compiler's warnings, and keeps those about kernels as findings.
  CheckedProgram(const CheckRequest& request, Words arguments);

  /// With `is_quiet` the program gets no input, and nothing of it is shown.
  CheckedRun run(const CheckOptions& options, bool is_quiet = false) const;

  /// Replaces this process by a debugger, given as its `debugger_command`, that stops at the first finding.
  [[noreturn]] void debug(Words command) const;

  /// Prints the summary, writes the JSON, and returns the command's exit status.
  int conclude(const CheckedRun& run) const;

 private:
  Words variables(const CheckOptions& options) const;

  const CheckRequest& request_;
  Build build_;
  Words arguments_;
  std::vector<Finding> warnings_;
};

}  // namespace tegel::cli
