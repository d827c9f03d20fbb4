#pragma once

#include "cli/process.hpp"

namespace tegel::cli {

/// Gives each run of a program the standard input that its first run had.
class ReplayedInput {
 public:
  /// Runs the command as `Process` does, but for its input.
  Finished run(const Words& command, Process::Setup setup);

 private:
  Finished record(const Words& command, Process::Setup setup);
  fs::path recording() const { return folder_.path() / "input"; }

  ScratchFolder folder_;
  bool has_run_ = false;
  /// Where an input that can be rewound was at first; otherwise -1.
  off_t start_ = -1;
};

}  // namespace tegel::cli
