#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include "cli/system.hpp"
#include "cli/toolchain.hpp"

namespace tegel::cli {

/// Runs each test in an empty folder, with a cache of its own and the CPU as the device.
class Workspace : public testing::Test {
 protected:
  explicit Workspace(const fs::path& cache = "cache") : cache_(folder_.path() / cache) {
    fs::current_path(folder_.path());
  }
  ~Workspace() override { fs::current_path("/"); }

  static void write(const fs::path& path, std::string_view text) {
    if (path.has_parent_path()) fs::create_directories(path.parent_path());
    write_file(path, text);
  }

  static void write_script(const fs::path& path, const std::string& body) {
    write(path, "#!/bin/sh\n" + body + '\n');
    fs::permissions(path, fs::perms::owner_all);
  }

  /// A program that prints a string expression.
  static std::string printing(const std::string& expression) {
    return "#include <stdio.h>\n#include <stdlib.h>\nint main() { fputs(" + expression + ", stdout); }\n";
  }

  /// Runs any command. `$TEGEL` is the program under test.
  Finished call(const Words& command, const Words& variables = {}) const {
    Words full{"env", "TEGEL_DEVICE=cpu", "TEGEL=" TEGEL_PROGRAM, "TEGEL_CACHE_DIR=" + cache_.string()};
    append(full, variables);
    append(full, command);
    return capture(full);
  }

  Finished run(const Words& arguments, const Words& variables = {}) const {
    Words command{TEGEL_PROGRAM, "run"};
    append(command, arguments);
    return call(command, variables);
  }

  /// What a run prints, where it must succeed.
  std::string output(const Words& arguments, const Words& variables = {}) const {
    const Finished finished = run(arguments, variables);
    EXPECT_EQ(finished.status, 0) << finished.output;
    return finished.output;
  }

 private:
  ScratchFolder folder_;
  fs::path cache_;
};

/// The same with the build's common cache, in which Tegel's headers are precompiled once.
class WarmWorkspace : public Workspace {
 protected:
  WarmWorkspace() : Workspace(fs::path(TEGEL_PROGRAM).parent_path().parent_path() / "test-cache") {}
};

inline testing::AssertionResult holds(const std::string& text, const std::string& part) {
  return testing::AssertionResult(text.find(part) != text.npos) << "'" << part << "' in:\n" << text;
}

inline testing::AssertionResult refused(const Finished& finished, const std::string& words) {
  if (finished.status == 2) return holds(finished.output, words);
  return testing::AssertionFailure() << "status " << finished.status << ":\n" << finished.output;
}

/// A name with everything that a shell, a make rule or nvcc treats specially.
inline const std::string awkward = "a b,c'd\"e$HOME#`f`;g\\h:é*";

}  // namespace tegel::cli
