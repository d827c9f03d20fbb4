#pragma once

#include <sys/types.h>

#include "system.hpp"

// Other processes. No shell stands between this program and them.
namespace tegel::cli {

/// A signal ended a child process. The program cleans up, and then dies of the same signal.
struct Interrupted {
  int signal;
};

struct Finished {
  int status;          // as a shell gives it: 128 + N after signal N
  std::string output;  // standard output and standard error, if they were captured
};

/// A running child. While there is one, a request to stop goes to it, so that no compiler or scratch folder is left
/// behind.
class Process {
 public:
  struct Setup {
    /// The file to run, if that is not the command's first word.
    fs::path program{};
    /// NAME=VALUE entries for its environment.
    Words variables{};
    /// The descriptor that it reads; -1 for no input.
    int input = -1;
    bool captures = true;
  };

  Process(const Words& command, const Setup& setup);
  /// Stops a child that has not been waited for.
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  /// Waits for its end. Throws Interrupted.
  Finished finish();

 private:
  int reap();

  pid_t id_ = 0;
  int output_ = -1;
};

/// Runs a command with no input.
Finished capture(const Words& command, const Words& variables = {});

/// Becomes `program`, which thereby gets this process's streams, signals and exit status.
[[noreturn]] void become(const fs::path& program, const Words& arguments);

}  // namespace tegel::cli
